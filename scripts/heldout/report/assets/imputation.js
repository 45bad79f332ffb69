// Missing values, as heldout/imputation completes them.
const within = (x, low, high) => Math.min(Math.max(x, low), high);
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

// The one value that a model from a file of format 1 or 2 fills in.
function conditionalMean(equation, patient) {
  const centred = equation.helpers.map(([name, level], j) => {
    const { value } = patient.get(name);
    if (Number.isNaN(value)) return 0;
    return (level === null ? value : +(value === level)) - equation.centres[j];
  });
  const scores = equation.intercepts.map((intercept, k) =>
    centred.reduce((total, x, j) => total + equation.slopes[k][j] * x, intercept),
  );
  if (!equation.levels) return { value: within(scores[0], ...equation.limits), imputed: true };
  const value = equation.levels[scores.indexOf(Math.max(...scores))];
  if (equation.likeliest) return { value, imputed: true };
  const shares = scores.map((score) => within(score, 1e-300, 1));
  const total = sum(shares);
  return { value, imputed: true, chances: equation.levels.map((x, k) => [x, shares[k] / total]) };
}

// The features of an observed value: a normal score, or an indicator for each level but the first.
function featuresOf({ values, scores, width, nearest }, value) {
  if (scores) {
    const above = values.findIndex((x) => x > value);
    if (above <= 0) return [scores.at(above)];
    const share = (value - values[above - 1]) / (values[above] - values[above - 1]);
    return [scores[above - 1] + share * (scores[above] - scores[above - 1])];
  }
  const passed = values.filter((x, k) => k && (x + values[k - 1]) / 2 < value).length;
  const level = nearest ? passed : values.indexOf(value);
  return Array.from({ length: width }, (_, j) => +(level === j + 1));
}

// A multivariate normal distribution, once the features from `first` on are known to be `known`.
function conditioned({ means, covariance }, first, known) {
  known.forEach((value, offset) => {
    const j = first + offset;
    const slopes = covariance[j].map((entry) => entry / covariance[j][j]);
    const [surprise, row] = [value - means[j], covariance[j]];
    means = means.map((mean, i) => mean + slopes[i] * surprise);
    covariance = covariance.map((entries, i) => entries.map((entry, k) => entry - slopes[i] * row[k]));
  });
  return { means, covariance };
}

// The level that the point of this rank picks, and the weight that makes its probability exact.
function chooseLevel(chances, rank, count) {
  const total = sum(chances);
  let [reached, first] = [0, 0];
  for (const [level, chance] of chances.entries()) {
    reached += chance;
    const end = level + 1 + Math.floor(((count - chances.length) * reached) / total + 0.4999);
    if (2 * chances.length > count) {
      if (((rank + 0.5) / count) * total < reached) return [level, 1];
    } else if (rank < end) return [level, ((chance / total) * count) / (end - first)];
    first = end;
  }
  return [chances.length - 1, 1];
}

// Draws one predictor in completion k. Gives its class or level, and the weight of that choice.
function drawOne(margin, normal, first, points, draw, k) {
  const count = points[0].length;
  const place = draw % ((points.length * count) / 2);
  const numbers = points[place % points.length];
  const point = numbers[(k + Math.floor(place / points.length)) % count];
  if (margin.scores) {
    const score = normal.means[first] + point * Math.sqrt(normal.covariance[first][first]);
    return [margin.thresholds.filter((threshold) => threshold < score).length, 1];
  }
  const others = normal.means.slice(first, first + margin.width);
  const chances = margin.width ? [1 - sum(others), ...others].map((x) => within(x, 1e-9, 1)) : margin.shares;
  return chooseLevel(chances, numbers.filter((x) => x < point).length, count);
}

// The ways of completing a patient, each as {patient, weight}. The weights sum to 1.
function completions({ blocks, points }, patient) {
  const isMissing = (name) => Number.isNaN(patient.get(name).value);
  const incomplete = blocks.filter((block) => block.targets.some(isMissing));
  if (!incomplete.length) return [{ patient, weight: 1 }];
  const each = points[0].map(() => ({ patient: new Map(patient), weight: 1 }));
  for (const block of incomplete) {
    const firsts = block.margins.map((_, m) => sum(block.margins.slice(0, m).map(({ width }) => width)));
    let observed = block;
    block.margins.forEach((margin, m) => {
      if (isMissing(margin.name)) return;
      observed = conditioned(observed, firsts[m], featuresOf(margin, patient.get(margin.name).value));
    });
    each.forEach((completion, k) => {
      let [normal, draw] = [observed, block.firstPoint];
      block.margins.forEach((margin, m) => {
        if (!isMissing(margin.name) || !block.targets.includes(margin.name)) return;
        const [picked, weight] = drawOne(margin, normal, firsts[m], points, draw++, k);
        const indicators = Array.from({ length: margin.width }, (_, j) => +(picked === j + 1));
        normal = conditioned(normal, firsts[m], margin.scores ? [margin.scores[picked]] : indicators);
        completion.patient.set(margin.name, { value: margin.values[picked], imputed: true });
        completion.weight *= weight;
      });
    });
  }
  const total = sum(each.map(({ weight }) => weight));
  return each.map((completion) => ({ ...completion, weight: completion.weight / total }));
}
