// Public GGUF files. What each needs is written here so that no host is contacted before a click;
// the file's own header has the last word.

const hub = (repository, file) => `https://huggingface.co/${repository}/resolve/main/${file}`;

export const CATALOGUE = Object.freeze([
  {
    name: "Granite 3.1 1B",
    about: "Small and quick. A good first try.",
    otherNames: /granite.3\.1.1b.a400m.instruct/i, // a site that bundles it lists it once
    url: hub(
      "bartowski/granite-3.1-1b-a400m-instruct-GGUF",
      "granite-3.1-1b-a400m-instruct-Q4_K_M.gguf",
    ),
    sizeBytes: 0.822e9,
    minimumGpuBytes: 0.5e9,
  },
  {
    name: "OLMoE 7B",
    about: "A fully open model for everyday questions.",
    url: hub("allenai/OLMoE-1B-7B-0125-Instruct-GGUF", "OLMoE-1B-7B-0125-Instruct-Q4_K_M.gguf"),
    sizeBytes: 4.2e9,
    minimumGpuBytes: 1.1e9,
  },
  {
    name: "gpt-oss 20B",
    about: "Thinks before it answers. Good at maths and code.",
    url: hub("ggml-org/gpt-oss-20b-GGUF", "gpt-oss-20b-MXFP4.gguf"),
    sizeBytes: 12.1e9,
    minimumGpuBytes: 2.9e9,
  },
  {
    name: "Gemma 4 26B",
    about: "A strong writer, in many languages.",
    url: hub("google/gemma-4-26B-A4B-it-qat-q4_0-gguf", "gemma-4-26B_q4_0-it.gguf"),
    sizeBytes: 14.4e9,
    minimumGpuBytes: 3e9,
  },
  {
    name: "Qwen3 30B",
    about: "A large all-rounder that answers at once.",
    url: hub("unsloth/Qwen3-30B-A3B-Instruct-2507-GGUF", "Qwen3-30B-A3B-Instruct-2507-Q4_K_M.gguf"),
    sizeBytes: 18.6e9,
    minimumGpuBytes: 2.4e9,
  },
]);
