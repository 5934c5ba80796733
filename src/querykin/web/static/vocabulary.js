// Plain words for the names that the model and the rules use.

// For each kind of rule, a label and what it means.
const KINDS = {
  spelling: ["spelling", "One is a misspelling, or another spelling, of the other."],
  spacing: ["spacing", "They differ only in spaces or punctuation."],
  inflection: ["word form", "They are forms of one word, such as its singular and plural."],
  abbreviation: ["abbreviation", "One is short for the other."],
  number: ["number", "They are one number, written in two ways."],
  synonym: ["synonym", "They seem to be different words for the same thing."],
  narrower: ["more specific", "The second is a kind of the first."],
  filler: ["word to ignore", "People add this word, but it does not change what they want."],
  manual: ["not proposed", "This model does not propose it. A person wrote it, or an earlier model did."],
};

export const kindLabel = (kind) => KINDS[kind]?.[0] ?? kind;

export const kindMeaning = (kind) => KINDS[kind]?.[1];

// For each warning on an accepted rule, a label and what it means.
const FLAGS = {
  faded: ["no longer proposed", "It was accepted for an earlier model, and this log no longer suggests it. It stays until you reject it."],
  contradicted: ["the log disagrees", "In this log, the two lead to different things."],
  "finds nothing": ["finds nothing", "No product of the catalogue has the words that it searches for."],
};

export const flagLabel = (flag) => FLAGS[flag]?.[0] ?? flag;

export const flagMeaning = (flag) => FLAGS[flag]?.[1];

export const VERDICTS = {
  accept: "accepted",
  reject: "rejected",
  add: "added",
  block: "blocked",
  note: "noted",
  clear: "set back to undecided",
  unblock: "unblocked",
  "clear-note": "note removed",
};

export const RELATIONS = {
  same: "It means the same.",
  broader: "It is more general.",
  narrower: "It is more specific.",
  sibling: "It is another choice of the same sort.",
  related: "It goes with it, but means something else.",
};

// The words for what a log holds: searches and clicks, or tags on items.
export const nouns = ({ tagging }) =>
  tagging
    ? { use: ["use", "uses"], Uses: "Uses", results: "items", text: "tag" }
    : { use: ["search", "searches"], Uses: "Searches", results: "results", text: "query" };

export function methodMeaning(method, model) {
  const { results } = nouns(model);
  const [word, linked] = model.tagging ? ["tag", "are put on"] : ["word", "lead to"];
  return {
    fused: "All the evidence together. From 0 to 1.",
    vote: "All the evidence together. From 0 to 1.",
    cosine: `How far the two ${linked} the same ${results}, in the same proportions. From 0 to 1.`,
    jaccard: `The share of their ${results} that the two have in common. From 0 to 1.`,
    "common-neighbors": `How many ${results} the two have in common.`,
    simrank: `The two are alike if their ${results} are alike. From 0 to 1.`,
    "w-simrank": "SimRank, with each link weighted by how often it occurs.",
    "e-simrank": "Weighted SimRank, lowered unless the two name the same things.",
    "simrank++": `Weighted SimRank, raised when the two share many ${results}.`,
    walk: `The chance to get from one to the other by a random walk over shared ${results}.`,
    session: "How often people type the second right after the first.",
    "tag-context": `How far the two are used beside the same other ${word}s. From 0 to 1.`,
    cooccurrence: "How many times one person used the two together.",
    "resource-context": `How far the two ${linked} the same ${results}. From 0 to 1.`,
    "user-context": "How far the same people use the two. From 0 to 1.",
    folkrank: `How much weight flows to it through people, ${word}s and ${results}. Only the order matters.`,
  }[method];
}

export const FORMAT_NOTES = {
  stopwords: "Words for the engine to ignore, one a line",
  skos: "A thesaurus for taxonomy tools (SKOS)",
};
