// The API's JSON, as the page's scripts use it. Only the type checker reads this file.

interface Info {
  folder: string;
  model: string | null;
  problem: string | null;
  warnings: string[];
  yolo: boolean;
  longPaste: { lines: number; bytes: number; notWith: string[] };
  commands: SlashCommand[];
  modes: Choice[];
  decisions: Choice[];
}

type Choice = { name: string; label: string };
type SlashCommand = { name: string; argument: string; help: string };
type Past = { id: string; title: string; usedAt: number; headless: boolean; state: "idle" | "working" | "asking" };
type PasteCost = { tokens: number; shortenedTokens: number | null };
type Saving = { baselineTokens: number; actualTokens: number; by: string };
type Question = { id: number; tool: string; title: string; diff: string | null; rule: string };
type Step = string | null | { tag: keyof HTMLElementTagNameMap; href?: string; start?: number };

interface Goal {
  status: string;
  iteration: number;
  maxIterations: number;
  autoApprove: boolean;
  elapsedSeconds: number;
  details: { label: string; text: string; tone: string }[];
}

interface Card {
  tool: string;
  title: string;
  live: string;
  result: { text: string; failed: boolean; diff: string | null; recallId: string | null; saving: Saving | null } | null;
}

type ChartBar = { label: string; amount: string; share: number; percent: string; detail: string };
type ChartGroup = { heading: string | null; bars: ChartBar[] };
type Chart = { title: string; summary: string[]; groups: ChartGroup[] };
type RewindChoice = { label: string; help: string; command: string };
type RewindPoint = { number: number; text: string; changes: string; choices: RewindChoice[] };

type Entry = { index: number } & (
  | { kind: "prompt"; text: string; isLong: boolean }
  | { kind: "reasoning" | "diff" | "info" | "warning" | "error"; text: string }
  | { kind: "reply"; markdown: Step[] }
  | { kind: "goal"; goal: Goal }
  | ({ kind: "tool" } & Card)
  | ({ kind: "chart" } & Chart)
);

interface View {
  entries: Entry[];
  entryCount: number;
  points: RewindPoint[] | null;
  draft: string | null;
  effort: string | null;
  working: boolean;
  goal: Goal | null;
  questions: Question[];
  queued: string[];
  name: string | null;
  mode: string;
  model: string;
  contextTokens: number;
  contextWindow: number;
  usedTokens: number;
  savedPercent: number;
  costUsd: number | null;
}

type SettingValue = boolean | number | string | string[];

interface Setting {
  key: string;
  group: string;
  label: string;
  help: string;
  kind: "switch" | "number" | "list" | "choice" | "text";
  choices: string[];
  value: SettingValue;
  default: SettingValue;
  file: string;
  keepsSpaces: boolean;
  overriddenBy: string | null;
  note: string | null;
}

type Settings = { settings: Setting[]; warnings: string[] };
type Tally = { events: number; baseline_tokens: number; saved_tokens: number };

interface Cuts extends Tally {
  by_day: (Tally & { day: string })[];
  by_source: (Tally & { source: string })[];
  by_filter: (Tally & { filter: string })[];
}

type Amount = { tokens: number; usd: number | null };
type Share = { label: string; pct: number; usd: number | null };

interface Bill {
  requests: number;
  used: Amount;
  without_pando: Amount | null;
  saved_pct: number | null;
  by_part: Share[];
  by_effect: Share[];
  notes: string[];
}

interface SavingsReport extends Cuts {
  bill: Bill;
  in_conversations: Cuts;
  outside_conversations: Cuts;
}

type Filtered = { text: string; tokens: number; saving: Saving | null; reason: string | null; warnings: string[] };
