// The messages that the console reads, in protobuf's JSON mapping. A field with its default value is absent, and a
// 64-bit number is a string.

interface Context {
  caller: string;
  methods: string[];
  apps: string[];
  advice: Record<string, string>;
}
/** What the address after the # says. */
interface Place {
  app: string;
  view: string;
  query: URLSearchParams;
}
interface Ramp {
  targetPercent?: number;
  endsAt: string;
}
interface ActionPolicy {
  action?: string;
  enforcePercent?: number;
  allowUnsupported?: boolean;
  failOpen?: boolean;
  version?: string;
}
interface Policy extends ActionPolicy {
  admitPercent?: number;
  admissionsPerSecond?: number;
  ramp?: Ramp;
}
interface Policies {
  policy: Policy;
  actions?: ActionPolicy[];
  emergencyShadow?: boolean;
}
interface ActionReadiness {
  action?: string;
  requests?: string;
  wouldDeny?: string;
  mainReason?: string;
}
interface Readiness {
  ready?: boolean;
  actions?: ActionReadiness[];
  advice?: string[];
}
interface HistoryPoint {
  start: string;
  requests?: string;
  verified?: string;
  wouldDeny?: string;
  denied?: string;
}
interface RequestHistory {
  step: string;
  points?: HistoryPoint[];
}
interface Outcome {
  call: string;
  reason: string;
  count?: string;
  action?: string;
  clientVersion?: string;
  provider?: string;
}
interface Key {
  keyId: string;
  subject: string;
  attestedAt?: string;
  lastUsedAt?: string;
  revoked?: boolean;
  counter?: number;
  risk?: { metric?: number };
}
interface Block {
  subject?: string;
  at?: string;
  by?: string;
  note?: string;
  throughAccount?: string;
  throughAccountHash?: string;
  withInstallations?: boolean;
}
interface Failure {
  at: string;
  call: string;
  subject?: string;
  repeats?: number;
  action?: string;
  clientVersion?: string;
  verdict: { reason: string; allow?: boolean; detail?: string };
}
interface Explanation {
  admitted?: boolean;
  enforced?: boolean;
  keys?: Key[];
  failures?: Failure[];
  blocked?: boolean;
  block?: Block;
  exemptUntil?: string;
  accounts?: string[];
  installations?: string[];
}
interface Quota {
  name: string;
  limit?: string;
  used?: string;
  remaining?: string;
  resetsAt?: string;
  perApp?: boolean;
  shadow?: boolean;
}

interface Answers {
  "QuotaService/GetQuotas": { quotas?: Quota[]; tier?: string; tierUntil?: string };
  "RolloutService/GetPolicy": Policies;
  "RolloutService/GetReadiness": Readiness;
  "RolloutService/GetHistory": RequestHistory;
  "RolloutService/GetStats": { outcomes?: Outcome[] };
  "RolloutService/UpdatePolicy": object;
  "RolloutService/UpdateActionPolicy": object;
  "KeyService/ExplainSubject": Explanation;
  "KeyService/BlockSubject": object;
  "KeyService/ExemptSubject": object;
  "KeyService/RevokeKey": object;
  "KeyService/DeleteSubject": { deletedKeys?: number; keptInstallations?: string[] };
  "KeyService/ListBlocks": { blocks?: Block[]; nextPageToken?: string };
  "KeyService/ExportKeys": { keys?: Key[]; nextPageToken?: string };
}

/** What can go into an element. False and undefined stand for nothing. */
type Child = Node | string | false | undefined;
