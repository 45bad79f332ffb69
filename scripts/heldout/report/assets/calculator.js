// The calculator: from what is typed to what `heldout predict` gives.
const NO_VALUE = /^(|\.|#?n\.?\/?a\.?|null|nan|\?+)$/i;
const NUMBER = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i;
const MAYBE_THOUSANDS = /^[+-]?[1-9]\d{0,2},\d{3}$/;
const DAY = 86400000;

const shown = (x) => String(+x.toPrecision(4));

// Gives the box's value, which is NaN if it is missing, or else its fault.
function read(box, field) {
  const text = field.value.normalize("NFKC").trim().replace("\u2212", "-");
  if (field.validity.badInput) return { fault: "is not a whole date" };
  if (box.kind === "date") return { value: Date.parse(text) / DAY };
  if (box.kind === "choice") return { value: text === "" ? NaN : box.choices[+text][1] };
  const declared = box.missing.some((code) => code.toLowerCase() === text.toLowerCase());
  if (declared || NO_VALUE.test(text)) return { value: NaN };
  if (MAYBE_THOUSANDS.test(text)) {
    return { fault: `could be ${text.replace(",", ".")} or ${text.replace(",", "")}` };
  }
  const value = Number(text.replace(",", "."));
  if (!NUMBER.test(text) || !Number.isFinite(value)) return { fault: "is not a number" };
  if (box.codes.includes(value)) return { value: NaN };
  if (box.suspect.includes(value)) return { fault: "looks like a code for missing; if it is, empty the box" };
  return { value };
}

function outside(model, label, value, range) {
  if (!range || !(value < range[0] || value > range[1])) return [];
  return [`${label} is ${model.outside}, ${range.map(shown).join(" to ")}.`];
}

// Gives {faults}, each with the names of its boxes; or {each, notes}, where `each` has the
// weight and the terms of every way of completing the patient.
function predict(model, entries) {
  const labels = new Map(model.boxes.map((box) => [box.name, box.label]));
  const fault = (boxes, what) => ({ boxes, text: `${boxes.map((x) => labels.get(x)).join(", ")} ${what}.` });
  const faults = [...entries].flatMap(([name, own]) => (own.fault ? [fault([name], own.fault)] : []));
  if (faults.length) return { faults };
  const notes = model.boxes.flatMap((box) => outside(model, box.label, entries.get(box.name).value, box.range));

  const patient = new Map(entries);
  for (const { name, tree, positions } of model.derived) {
    let value = evaluate(tree, patient);
    if (positions && Number.isFinite(value)) value = new Map(positions).get(value) ?? -1;
    patient.set(name, { value });
  }

  const completed = new Map(patient);
  const needed = model.inputs.filter((input) => input.needed);
  const isMissing = (input) => Number.isNaN(patient.get(input.name).value);
  for (const input of model.inputs) {
    const { value } = patient.get(input.name);
    const empty = input.boxes.filter((name) => Number.isNaN(entries.get(name).value));
    const equation = model.conditionalMeans.find(({ name }) => name === input.name);
    const canImpute = equation || model.blocks.some(({ targets }) => targets.includes(input.name));
    notes.push(...outside(model, `${input.name}, as derived,`, value, input.range));
    if (!Number.isNaN(value)) {
      if (input.levels.length && !input.levels.includes(value)) {
        faults.push(fault(input.boxes, `gives a level of ${input.name} that the model never saw`));
      }
    } else if (input.needed && canImpute && !needed.every(isMissing)) {
      if (equation) completed.set(input.name, conditionalMean(equation, patient));
      notes.push(`${labels.get(input.name) ?? input.name} was imputed.`);
    } else if (input.needed) {
      faults.push(...(empty.length ? empty : input.boxes).map((name) => fault([name], "is missing")));
    }
  }
  if (faults.length) return { faults };

  const each = completions(model, completed).map(({ patient, weight }) => ({
    weight,
    terms: [1, ...model.terms.map((term) => expected(term, patient))],
  }));
  const unusable = model.terms.filter((_, j) => each.some(({ terms }) => !Number.isFinite(terms[j + 1])));
  if (!unusable.length) return { each, notes };
  const used = unusable.flatMap(namesIn);
  const boxes = model.inputs.filter(({ name }) => used.includes(name)).flatMap((input) => input.boxes);
  return { faults: [fault([...new Set(boxes)], "has a value that the equation can't take")] };
}

const predictor = (coefficients, terms) => sum(coefficients.map((beta, j) => beta * terms[j]));
const average = (each, value) => sum(each.map(({ weight, terms }) => weight * value(terms)));

// The prediction of a complete patient, by a horizon if the model has any.
function prediction(model, horizon, terms) {
  const lp = predictor(model.coefficients, terms);
  const byRule = (value) => evaluate(model.rule, new Map([["lp", { value }]]));
  if (!horizon) return byRule(lp);
  if (!horizon.steps) return byRule(lp + Math.log(horizon.hazard));
  const [event, competing] = [lp, predictor(model.competing, terms)].map((x) => Math.exp(within(x, -300, 300)));
  const added = horizon.steps.map(([h, H, C, c]) => {
    const both = h * event + c * competing;
    const inStep = horizon.smallSteps ? 1 : -Math.expm1(-both) / both;
    return Math.exp(-H * event - C * competing) * h * event * inStep;
  });
  return Math.min(1, sum(added));
}

// How far a linear model's prediction interval reaches.
function reachOfInterval({ coefficients, interval: { sd, root, t } }, each, lp) {
  const parts = (root?.[0] ?? []).map((_, k) => average(each, (terms) => predictor(root.map((row) => row[k]), terms)));
  const imputation = average(each, (terms) => (predictor(coefficients, terms) - lp) ** 2);
  return t * Math.hypot(sd, Math.sqrt(imputation), ...parts);
}

for (const form of document.querySelectorAll(".calculator")) {
  const model = JSON.parse(form.dataset.model);
  const fields = [...form.querySelectorAll("input, select")];
  const output = form.querySelector("output");
  const remarks = form.querySelector(".remarks");
  const update = () => {
    // Cleared first, so that no failure leaves an old figure beside new values.
    output.textContent = remarks.textContent = output.dataset.prediction = output.dataset.upper = "";
    const entries = new Map(model.boxes.map((box, i) => [box.name, read(box, fields[i])]));
    const { faults = [], each, notes } = predict(model, entries);
    const untouched = fields.every((field) => field.value === "");
    model.boxes.forEach(({ name }, i) => {
      fields[i].ariaInvalid = !untouched && faults.some(({ boxes }) => boxes.includes(name));
    });
    if (faults.length) {
      output.textContent = untouched ? "Enter the patient's values." : "No prediction.";
      if (!untouched) remarks.textContent = [...new Set(faults.map(({ text }) => text))].join(" ");
      return;
    }
    const horizons = model.horizons.length ? model.horizons : [null];
    const results = horizons.map((horizon) => average(each, (terms) => prediction(model, horizon, terms)));
    const worded = (x) => (model.percent ? `${(100 * x).toPrecision(3)}%` : shown(x));
    let text = results.map((x, i) => worded(x) + (model.horizons[i]?.when ?? "")).join(", ");
    if (model.interval) {
      const [lp] = results;
      const reach = reachOfInterval(model, each, lp);
      text += ` (95% prediction interval ${shown(lp - reach)} to ${shown(lp + reach)})`;
      output.dataset.upper = lp + reach;
    }
    output.dataset.prediction = results.join(" ");
    output.textContent = `${model.title}: ${text}`;
    remarks.textContent = notes.join(" ");
  };
  form.addEventListener("input", update);
  form.addEventListener("change", update);
  form.addEventListener("submit", (event) => event.preventDefault());
  // A browser may put values back after the page has loaded, as on Back.
  window.addEventListener("pageshow", () => setTimeout(update));
  update();
}
