// docs/javascript.md is the manual. docs/requests.md describes each field of a request.

/** A URL, a Hugging Face name or a file; or all the parts of a split model. */
export type Source = string | URL | Blob | Iterable<string | URL> | Iterable<Blob>;

export interface Progress {
  phase: "boot" | "header" | "weights" | "download" | "prefill" | "waiting";
  /** Bytes, or tokens for `prefill`. */
  loaded: number;
  total: number;
  message?: string;
}

export interface AssetOptions {
  /** The built site's address. Default: the folder of webmoe.js. */
  assetsUrl?: string | URL;
}

export interface InspectOptions extends AssetOptions {
  signal?: AbortSignal;
  contextLength?: number;
  /** Bytes of GPU memory, for weights, KV cache and scratch together. */
  gpuMemory?: number;
}

export interface LoadOptions extends InspectOptions {
  /** Goes on reporting the background download until the engine is unloaded. */
  onProgress?: (progress: Progress) => void;
  /** Experts kept on the GPU in each layer. */
  expertSlots?: number;
  /** Default: on demand from the page's own origin, in order from any other. */
  fetch?: "on-demand" | "in-order";
  backgroundDownload?: boolean;
  /** Fail with `not-cached` rather than begin a download. One that has begun goes on. */
  requireCached?: boolean;
  /** What may be used beyond WebGPU's floor. Default: both. */
  gpuFeatures?: ("limits" | "packed-dots")[];
}

export interface RequestOptions {
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

export function load(source: Source, options?: LoadOptions): Promise<Engine>;
/** What a model needs, from its header alone. */
export function inspect(source: Source, options?: InspectOptions): Promise<Inspection>;
/** Starts Python ahead of the first `load`. */
export function preload(options?: AssetOptions): Promise<void>;
export function checkSupport(): Promise<Support>;
/** The budget, in bytes, of a `load` that names none. */
export function defaultGpuMemory(options?: AssetOptions): Promise<number>;
export function listCached(options?: AssetOptions): Promise<CachedModel[]>;
export function deleteCached(id: string, options?: AssetOptions): Promise<void>;
/** Times matrix-vector products of each weight type against a plain read, in bytes a second. */
export function bandwidth(
  options?: AssetOptions & { signal?: AbortSignal },
): Promise<{ read: number; matvec: Record<string, number> }>;

export class WebmoeError extends Error {
  /** docs/errors.md lists the codes. */
  code: string;
  /** The field of the request that was refused. */
  param?: string;
  /** The files of a repository that holds several models. */
  choices?: { name: string; url: string; sizeBytes: number }[];
}

export type Support =
  | { ok: true; gpu: { name: string; software: boolean } }
  | { ok: false; code: string; message: string; command?: string };

export interface CachedModel {
  id: string;
  name: string;
  url: string;
  sizeBytes: number;
  cachedBytes: number;
  complete: boolean;
}

export interface ModelInfo {
  /** As `listCached` and `deleteCached` know it. */
  id: string;
  name: string;
  architecture: string;
  layers: number;
  experts: number;
  expertsUsed: number;
  contextLength: number;
  maxContextLength: number;
  vocabularySize: number;
  sizeBytes: number;
  onDemand: boolean;
}

export interface Inspection extends ModelInfo {
  fits: boolean;
  minimumGpuBytes: number;
  residentGpuBytes: number;
  budgetBytes: number;
  slotsPerLayer: number;
  cachedBytes: number;
  /** For each GGUF file of the model, the URLs or file names of its pieces. All are in order. */
  parts: string[][];
}

export interface Engine {
  readonly info: ModelInfo & {
    supportsChat: boolean;
    supportsTools: boolean;
    reasoningSwitch: boolean;
    reasoningEfforts: string[];
  };
  readonly chat: { completions: Endpoint<ChatRequest, ChatChoice, ChatChunkChoice> };
  readonly completions: Endpoint<CompletionRequest, CompletionChoice, CompletionChoice>;
  /** For `new OpenAI({ fetch: engine.fetch })`. Nothing goes over the network. */
  readonly fetch: typeof fetch;
  /** Adds no BOS, and the text of a special token stays text. */
  tokenize(text: string): Promise<number[]>;
  countTokens(request: ChatRequest, options?: RequestOptions): Promise<number>;
  stats(): Promise<Stats>;
  /** `tiers` has a letter for each expert: g on the GPU, d on disk, r remote. */
  expertMap(): Promise<{ layers: { layer: number; tiers: string; used: number[] }[] }>;
  setGpuMemory(bytes: number): Promise<void>;
  clearExperts(): Promise<void>;
  pauseDownload(): Promise<void>;
  resumeDownload(): Promise<void>;
  plan(overrides?: Plan): Promise<Record<string, unknown>>;
  activateFallback(tokens?: number): Promise<void>;
  resetFallback(): Promise<void>;
  setDequantizedCache(bytes: number): Promise<void>;
  clearDequantizedCache(): Promise<void>;
  profile(options?: { promptTokens?: number }): Promise<Record<"decode" | "prefill", KernelTime[]>>;
  unload(): Promise<void>;
}

export interface KernelTime {
  kernel: string;
  calls: number;
  microseconds: number;
}

export interface Stats {
  experts: Record<
    | "hits"
    | "misses"
    | "loads"
    | "evictions"
    | "resident"
    | "total"
    | "slotsPerLayer"
    | "roundTrips"
    | "bytesUploaded",
    number
  >;
  bytesFetched: number;
  weights: {
    bytesFetched: number;
    bytesFromDisk: number;
    requests: number;
    onDemand: boolean;
    storage: "disk" | "memory" | "file";
    /** Why the model is kept in memory, if it is. */
    notice: string | null;
    download: {
      state: "idle" | "running" | "paused" | "failed" | "complete";
      loaded: number;
      total: number;
      error: string | null;
      errorCode: string | null;
    };
  };
  gpu: {
    name: string;
    software: boolean;
    budgetBytes: number | null;
    usedBytes: number;
    deviceLosses: number;
  };
  heapBytes: number;
  plan: Record<string, unknown>;
  dequantizedCache: Record<string, number>;
}

export interface Endpoint<Request, Choice, ChunkChoice> {
  create(
    request: Request & { stream: true },
    options?: RequestOptions,
  ): Promise<ChunkStream<Answer<ChunkChoice> & { usage?: Usage | null }>>;
  create(
    request: Request & { stream?: false | null },
    options?: RequestOptions,
  ): Promise<Answer<Choice> & { usage: Usage }>;
}

/** Leaving the loop, or aborting `controller`, stops the generation. */
export interface ChunkStream<Chunk> extends AsyncIterable<Chunk> {
  readonly controller: AbortController;
}

export interface CommonRequest {
  model?: string;
  user?: string;
  safety_identifier?: string;
  prompt_cache_key?: string;
  max_tokens?: number | null;
  n?: number | null;
  temperature?: number | null;
  top_k?: number | null;
  top_p?: number | null;
  min_p?: number | null;
  repetition_penalty?: number | null;
  presence_penalty?: number | null;
  frequency_penalty?: number | null;
  logit_bias?: Record<string, number> | null;
  seed?: number | bigint | null;
  stop?: string | string[] | null;
  ignore_eos?: boolean | null;
  stream_options?: { include_usage?: boolean } | null;
  plan?: Plan;
  probes?: { stage: Stage; layers?: number[]; tokens?: number[]; values?: boolean }[];
  return_logits?: boolean;
  return_routing?: boolean;
}

/** docs/plans.md describes these. */
export interface Plan {
  kernel_path?: "tiled" | "vector";
  routing?: "gpu" | "cpu";
  command_batching?: boolean;
  multi_token?: boolean;
  batch_tokens?: number | null;
  readback_interval?: number;
  ring_size?: number;
  stop_check?: "token" | "batch";
  pass_layers?: number | null;
  chunk_tokens?: number | null;
  max_tokens?: number | null;
  guard?: boolean;
  guard_threshold?: number;
}

export type Stage = "embedding" | "attention" | "router" | "experts" | "layer_output" | "logits";

export interface CompletionRequest extends CommonRequest {
  prompt: string | number[];
  logprobs?: number | null;
  parse_special?: boolean | null;
  echo?: boolean | null;
  best_of?: number | null;
}

export interface ChatRequest extends CommonRequest {
  messages: Message[];
  max_completion_tokens?: number | null;
  logprobs?: boolean | null;
  top_logprobs?: number | null;
  tools?: {
    type: "function";
    function: { name: string; description?: string; parameters?: object; strict?: boolean | null };
  }[];
  tool_choice?: "none" | "auto" | "required" | { type: "function"; function: { name: string } };
  parallel_tool_calls?: boolean;
  response_format?:
    | { type: "text" }
    | { type: "json_object"; schema?: string }
    | { type: "json_schema"; json_schema: { name?: string; schema: object; strict?: boolean } };
  reasoning_effort?: "none" | "low" | "medium" | "high";
  enable_thinking?: boolean;
  extra_body?: { enable_thinking?: boolean };
  chat_template_kwargs?: Record<string, unknown>;
  metadata?: Record<string, unknown>;
  store?: false;
  modalities?: ["text"];
}

export interface Message {
  role: "system" | "developer" | "user" | "assistant" | "tool";
  content?: string | { type: "text"; text: string }[] | null;
  name?: string;
  reasoning_content?: string;
  tool_calls?: ToolCall[];
  tool_call_id?: string;
}

export interface ToolCall {
  id: string;
  type: "function";
  function: { name: string; arguments: string };
}

export interface Answer<Choice> {
  id: string;
  object: string;
  created: number;
  model: string;
  choices: Choice[];
  /** As a request asks for them; in a stream, on the last chunk. */
  logits?: Float32Array[];
  routing?: { experts: ArrayLike<number>[][]; weights: Float32Array[][] };
  probes?: unknown;
}

export interface Usage {
  prompt_tokens: number;
  completion_tokens: number;
  total_tokens: number;
  prompt_tokens_details: { cached_tokens: number };
  /** WebLLM's timings. */
  extra: Record<string, number>;
}

export interface CommonChoice {
  index: number;
  token_ids: number[];
  finish_reason: "stop" | "length" | "tool_calls" | null;
}

export interface CompletionChoice extends CommonChoice {
  text: string;
  logprobs: {
    tokens: string[];
    token_logprobs: number[];
    top_logprobs: Record<string, number>[];
  } | null;
}

export interface TokenLogprob {
  token: string;
  logprob: number;
  bytes: number[];
}

export interface CommonChatChoice extends CommonChoice {
  logprobs: { content: (TokenLogprob & { top_logprobs: TokenLogprob[] })[] } | null;
}

export interface ChatChoice extends CommonChatChoice {
  message: Message & { role: "assistant"; content: string | null };
}

export interface ChatChunkChoice extends CommonChatChoice {
  delta: {
    role?: "assistant";
    content?: string;
    reasoning_content?: string;
    tool_calls?: (ToolCall & { index: number })[];
  };
}
