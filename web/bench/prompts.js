// The prompts. Each engine is given the same ones, and none starts like an earlier one, so no
// cached prefix is ever used. They are text, because wllama takes no token ids.

// Each run has another subject, so that paging does not profit from the run before.
const QUESTIONS = [
  "Explain in detail how vaccines train the immune system.",
  "Write a Python class for a priority queue, with comments.",
  "Tell a long story about a lighthouse keeper and a storm.",
  "What caused the fall of the Western Roman Empire? Give five reasons.",
  "Plan a week of vegetarian dinners, with a recipe for each.",
  "Prove that there are infinitely many primes, step by step.",
];
const WORDS =
  `the of and to in is that it for was on are as with they at be this from have or by one
  had not but what all were when we there can an your which their said if do will each about how up
  out them then she many some so these would other into has more her two like him see time could no
  make than first been its who now people my made over did down only way find use may water long
  little very after words called just where most know get through back much before go good new write
  our used me man too any day same right look think also around another came come work three word
  must because does part even place well such here take why things help put years different away
  again off went old number great tell men say small every found still between name should home big
  give air line set own under read last never us left end along while might next sound below saw
  river market energy music doctor garden function return value system history language light`
    .trim()
    .split(/\s+/);

export class Prompts {
  #questions = 0;
  #state = 1;

  question() {
    return `Question: ${QUESTIONS[this.#questions++ % QUESTIONS.length]}\nAnswer:`;
  }

  /** Common words in a new order. */
  words(count) {
    return Array.from({ length: count }, () => this.#word()).join(" ");
  }

  /** One word in five is made up, as names and numbers would be, to defeat a tokenizer's cache. */
  document(characters) {
    const word = () => (this.#below(5) ? this.#word() : this.#below(2e9).toString(36));
    const words = Array.from({ length: characters / 2 }, word);
    return words.join(" ").slice(0, characters);
  }

  #word() {
    return WORDS[this.#below(WORDS.length)];
  }

  /** Lehmer's generator. */
  #below(limit) {
    this.#state = (this.#state * 48271) % 2147483647;
    return this.#state % limit;
  }
}
