// Expressions, as formula/evaluate.py and formula/expected.py work them out. NaN is missing, and a
// result that does not exist is infinite. A patient is a Map from names to {value, imputed, chances}.
const ARITHMETIC = {
  "+": (...terms) => terms.reduce((a, b) => a + b),
  "*": (...factors) => factors.reduce((a, b) => a * b),
  "/": (a, b) => a / b,
  "^": (a, b) => (a === 1 ? 1 : a ** b),
  neg: (a) => -a,
  I: (a) => a,
  pmin: Math.min,
  pmax: Math.max,
  log: Math.log,
  log2: Math.log2,
  log10: Math.log10,
  sqrt: Math.sqrt,
  exp: Math.exp,
  abs: Math.abs,
};
const TESTS = {
  "==": (a, b) => a === b,
  "!=": (a, b) => a !== b,
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
  "!": (a) => a === 0,
};

function answer(truth, operands) {
  return operands.reduce((so_far, x) => (Number.isFinite(x) ? so_far : Math.abs(x)), +truth);
}

function evaluate(node, patient) {
  if (typeof node === "number") return node;
  const [operation, ...parts] = node;
  if (operation === "name") return patient.get(parts[0]).value;
  if (operation === "code") return parts[1][patient.get(parts[0]).value] ?? NaN;
  if (operation === "is.na") {
    const imputed = parts[1].some((name) => patient.get(name).imputed);
    return +(imputed || Number.isNaN(evaluate(parts[0], patient)));
  }
  const values = parts.map((part) => evaluate(part, patient));
  if (operation in TESTS) return answer(TESTS[operation](...values), values);
  if (operation === "ifelse") return answer(values[values[0] !== 0 ? 1 : 2], [values[0]]);
  if (operation === "&" || operation === "|") {
    const decisive = +(operation === "|");
    const settled = values.some((x) => answer(x !== 0, [x]) === decisive);
    return settled ? decisive : answer(1 - decisive, values);
  }
  const result = ARITHMETIC[operation](...values);
  return Number.isNaN(result) && !values.some(Number.isNaN) ? Infinity : result;
}

function namesIn(node) {
  if (typeof node === "number") return [];
  if (node[0] === "name" || node[0] === "code") return [node[1]];
  return node[0] === "is.na" ? node[2] : node.slice(1).flatMap(namesIn);
}

// The mean over the levels that an imputed factor may have.
function expected(node, patient) {
  const name = namesIn(node).find((each) => patient.get(each).chances);
  if (name === undefined) return evaluate(node, patient);
  let mean = 0;
  for (const [value, chance] of patient.get(name).chances) {
    mean += chance * expected(node, new Map(patient).set(name, { value, imputed: true }));
  }
  return mean;
}

