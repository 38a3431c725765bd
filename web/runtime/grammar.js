// XGrammar, which turns a grammar into masks over a vocabulary. See text/constraint.py.

import "@mlc-ai/web-xgrammar";

const { xgrammar } = globalThis; // the package has no exports

// Any first call starts its WebAssembly, and two at once would start two that cannot share objects.
(await xgrammar.Grammar.builtinJSONGrammar()).dispose();

// Its objects live in its own wasm heap: free each when Python has let go of its wrapper.
const handles = new FinalizationRegistry((handle) => handle.delete());

function collected(wrapper) {
  handles.register(wrapper, wrapper.handle);
  return wrapper;
}

export async function createCompiler(joinedTokens, separator, spelling, endTokens) {
  const tokens = joinedTokens.split(separator);
  const info = await xgrammar.TokenizerInfo.createTokenizerInfo(
    tokens,
    spelling,
    false,
    tokens.length,
    endTokens,
  );
  return collected(await xgrammar.GrammarCompiler.createGrammarCompiler(collected(info), false));
}

export const compile = async (compiler, ebnf) => collected(await compiler.compileGrammar(ebnf));

export async function createMatcher(compiled) {
  const matcher = collected(await xgrammar.GrammarMatcher.createGrammarMatcher(compiled));
  return {
    isTerminated: () => matcher.isTerminated(),
    accept: (token) => matcher.acceptToken(token),
    // The public getNextTokenBitmask is async only to await a start-up that is over by now.
    mask() {
      const words = matcher.handle.GetNextTokenBitmask(matcher.vocab_size);
      const mask = new Int32Array(words.size());
      for (let index = 0; index < mask.length; index++) mask[index] = words.get(index);
      words.delete();
      return mask;
    },
  };
}
