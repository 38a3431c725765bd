// Renders a chat template with @huggingface/jinja, whose values reach no host object. This adds
// what a template from a stranger's file needs: bounds on time and size. See text/template.py.

import { Environment, Interpreter, Template } from "@huggingface/jinja";

const MAX_MILLISECONDS = 5000;
const MAX_CHARACTERS = 8_000_000;
const MAX_ITEMS = 100_000;

const TEXT_FILTERS = new Set(["string", "upper", "lower", "trim"]);

class Raised extends Error {}

function range(...bounds) {
  const [start, stop, step = 1] = bounds.length === 1 ? [0, ...bounds] : bounds;
  const length = Math.max(0, Math.ceil((stop - start) / step));
  if (!(length <= MAX_ITEMS)) throw new Error("a range is too long");
  return Array.from({ length }, (_, index) => start + index * step);
}

// The library prints values as JavaScript does; templates are written for Python.
function repr({ type, value }) {
  if (type === "BooleanValue") return value ? "True" : "False";
  if (type === "NullValue") return "None";
  if (type === "UndefinedValue") return "";
  if (type === "ArrayValue") return `[${value.map(repr).join(", ")}]`;
  if (type === "ObjectValue") {
    const entries = [...value].map(([key, item]) => `${quote(key)}: ${repr(item)}`);
    return `{${entries.join(", ")}}`;
  }
  return type === "StringValue" ? quote(value) : String(value);
}

function quote(text) {
  const json = JSON.stringify(text);
  if (text.includes("'") && !text.includes('"')) return json;
  return `'${json.slice(1, -1).replaceAll('\\"', '"').replaceAll("'", "\\'")}'`;
}

class BoundedInterpreter extends Interpreter {
  deadline = performance.now() + MAX_MILLISECONDS;
  steps = 0;

  evaluate(node, environment) {
    const result = super.evaluate(node, environment);
    const size = result.value?.length ?? 0;
    if (size > (typeof result.value === "string" ? MAX_CHARACTERS : MAX_ITEMS)) {
      throw new Error("it makes too much text");
    }
    // The clock is slow to read, so it is read now and then, and after any large value.
    if ((++this.steps % 256 === 0 || size > 10_000) && performance.now() > this.deadline) {
      throw new Error("it runs for too long");
    }
    return node?.isPrinted ? this.printable(result) : result;
  }

  renderBlock(statements, environment) {
    for (const statement of statements) statement.isPrinted = statement.type !== "Macro";
    return super.renderBlock(statements, environment);
  }

  applyFilter(operand, filter, environment) {
    if (!TEXT_FILTERS.has(filter.value)) return super.applyFilter(operand, filter, environment);
    return super.applyFilter(this.printable(operand), filter, environment);
  }

  printable(value) {
    if (!/^(Boolean|Null|Undefined|Array|Object)Value$/.test(value.type)) return value;
    return super.evaluate({ type: "StringLiteral", value: repr(value) });
  }
}

/** Returns a function from variables, as JSON, to [outcome, text]. It parses on first use. */
export function renderer(source) {
  let program;
  return (variablesJson, strftime) => {
    try {
      program ??= new Template(source).parsed;
      const variables = {
        ...{ true: true, false: false, none: null, True: true, False: false, None: null },
        range,
        strftime_now: (format) => strftime(String(format)),
        raise_exception: (message) => {
          throw new Raised(message);
        },
        ...JSON.parse(variablesJson),
      };
      const environment = new Environment();
      for (const [name, value] of Object.entries(variables)) environment.set(name, value);
      return ["rendered", new BoundedInterpreter(environment).run(program).value];
    } catch (error) {
      return [error instanceof Raised ? "raised" : "failed", error.message];
    }
  };
}
