$schema: https://json-schema.org/draft/2020-12/schema
description: An analysis for heldout. docs/config.md explains each key.
type: object
additionalProperties: false
required: [name, data, models]

properties:
  name: &name
    type: string
    pattern: '^\w(?:[\w .-]{0,78}\w)?$'
    description: a name of at most 80 letters, digits and _, with spaces, dots or hyphens only inside
  title: {type: string, default: ""}

  data:
    type: object
    additionalProperties: false
    required: [path, outcome]
    properties:
      path: &text {type: string, minLength: 1}
      sheet: *text
      decimal: &decimal {enum: [".", ","]}
      outcome: *text
      event: *text
      time:
        type: string
        minLength: 1
        description: >-
          one column, of the time since the moment of prediction (start and stop times, as for
          delayed entry, time-varying predictors or recurrent events, are outside heldout)
      competing: {type: array, items: *text, uniqueItems: true}
      censor_at: &positive {type: number, exclusiveMinimum: 0, description: a number above 0}
      censoring: {type: array, items: *text, uniqueItems: true, maxItems: 30}
      id: {type: ["null", string], minLength: 1}
      truth: *text
      missing_codes: {type: array, items: {type: string}}
      columns:
        type: object
        default: {}
        additionalProperties:
          type: object
          additionalProperties: false
          properties:
            type: {enum: [numeric, categorical]}
            labels: {type: object, additionalProperties: *text}
            reference: *text
            missing: {type: array, items: {type: string}}
            label: {type: string}
      derive: {type: object, additionalProperties: *text, default: {}}
      exclude: {type: array, items: *text, default: []}
      outliers:
        type: object
        default: {}
        additionalProperties:
          type: object
          additionalProperties: false
          minProperties: 1
          maxProperties: 1
          description: "one rule, such as {iqr: 3} or {z: 4}"
          properties:
            iqr: *positive
            z: *positive
      missing: {enum: [drop, impute, multiple], default: drop}
      imputations:
        type: integer
        minimum: 2
        maximum: 1000
        description: a whole number from 2 to 1,000
      weights: *text
      prevalence: &prevalence
        type: number
        exclusiveMinimum: 0
        exclusiveMaximum: 1
        description: a share between 0 and 1, such as 0.02 for 2%

  models:
    type: object
    minProperties: 1
    maxProperties: 100
    description: "from 1 to 100 named models, such as {simple: {formula: age + sex}}"
    propertyNames: *name
    additionalProperties:
      type: object
      additionalProperties: false
      description: "keys with values, such as {formula: age + sex}"
      properties:
        formula: *text
        penalty: {enum: [none, firth, ridge, lasso, elastic_net]}
        alpha:
          type: [number, array]
          minimum: 0
          maximum: 1
          minItems: 1
          maxItems: 50
          items: {type: number, minimum: 0, maximum: 1, description: a number from 0 to 1}
          description: a number from 0 to 1, or a list of up to 50
        lambda: *positive
        rule: {enum: [min, 1se]}
        pick_best:
          type: array
          items: *text
          minItems: 2
          uniqueItems: true
          description: a list of two or more different models
        coefficients: {type: object, additionalProperties: {type: number}}
        baseline_survival:
          type: object
          description: "the survival by each horizon, such as {5: 0.92}"
          propertyNames: {pattern: '^\d+(\.\d+)?$', description: "a time, such as 5"}
          additionalProperties:
            type: number
            exclusiveMinimum: 0
            exclusiveMaximum: 1
            description: a probability between 0 and 1
        file: *text
        predictions: *text
        score: *text
        higher_is: {enum: [worse, better]}
        keep: {type: array, items: *text, minItems: 1, description: a list of terms or predictors}
        select: {enum: [backward]}
        learner: {enum: [regression, trees]}

  horizon:
    type: ["null", number, array]
    exclusiveMinimum: 0
    minItems: 1
    maxItems: 10
    uniqueItems: true
    items: *positive
    description: a time above 0, or a list of up to 10 different ones
    default: null
  seed:
    type: [integer, array]
    minimum: 0
    maximum: 2147483647
    minItems: 1
    maxItems: 100
    uniqueItems: true
    items:
      type: integer
      minimum: 0
      maximum: 2147483647
      description: a whole number from 0 to 2,147,483,647
    description: a whole number from 0 to 2,147,483,647, or a list of up to 100 different ones
    default: 1
  folds:
    type: [integer, string, array]
    minimum: 2
    maximum: 10000
    minItems: 1
    maxItems: 20
    uniqueItems: true
    items: {type: integer, minimum: 2, maximum: 10000, description: a whole number from 2 to 10,000}
    description: a whole number from 2 to 10,000, a list of up to 20 different ones, or a column
    default: 10
  repeats:
    type: integer
    minimum: 1
    maximum: 1000
    description: a whole number from 1 to 1,000
    default: 1
  split:
    type: ["null", number, string, object]
    exclusiveMinimum: 0
    exclusiveMaximum: 1
    additionalProperties: false
    required: [date, from]
    properties: {date: *text, from: *text, format: *text}
    description: "a share between 0 and 1, a 0/1 column, or {date: COLUMN, from: DATE}"
    default: null
  bootstrap:
    type: integer
    minimum: 0
    maximum: 100000
    description: a whole number from 0 to 100,000
    default: 500
  draws: {enum: [r, stata], default: r}
  centre: {type: ["null", string], default: null}
  subgroups: {type: array, items: *text, uniqueItems: true, default: []}
  min_events: {type: integer, minimum: 2, description: a whole number of 2 or more, default: 5}

  external:
    type: object
    default: {}
    propertyNames: *name
    additionalProperties:
      type: object
      additionalProperties: false
      required: [path]
      properties:
        path: *text
        sheet: *text
        decimal: *decimal
        shared_ids: {enum: [same_patient, coincidence]}
        time_factor: *positive
        prevalence: *prevalence
  update:
    type: array
    items: {enum: [intercept, logistic, refit]}
    uniqueItems: true
    default: [intercept, logistic, refit]

  calibration:
    type: object
    additionalProperties: false
    maxProperties: 1
    description: "either {groups: 10} or {cuts: [0.05, 0.1]}"
    default: {groups: 10}
    properties:
      groups: {type: integer, minimum: 1, maximum: 100, description: a whole number from 1 to 100}
      cuts:
        type: array
        items: {type: number}
        minItems: 1
        maxItems: 100
        uniqueItems: true
        description: a list of up to 100 different numbers
  thresholds:
    type: array
    maxItems: 100
    uniqueItems: true
    description: a list of up to 100 different risks
    items:
      type: number
      exclusiveMinimum: 0
      exclusiveMaximum: 1
      description: a risk between 0 and 1, such as 0.2 for 20%
    default: []
  contrasts:
    type: object
    default: {}
    additionalProperties:
      type: array
      items: {type: number}
      minItems: 2
      maxItems: 2
      uniqueItems: true
      description: "two different values, from and to, such as [40, 60]"
  sample_size:
    type: object
    additionalProperties: false
    default: {}
    properties:
      r2:
        type: number
        exclusiveMinimum: 0
        exclusiveMaximum: 1
        description: a number between 0 and 1

  figures:
    type: object
    additionalProperties: false
    default: {}
    properties:
      formats: {type: array, items: {enum: [png, pdf, tiff]}, uniqueItems: true, default: [png]}
      dpi:
        type: integer
        minimum: 50
        maximum: 1200
        description: a whole number from 50 to 1,200
        default: 300
  jobs:
    type: object
    additionalProperties: false
    default: {}
    properties:
      folds: &jobs
        type: integer
        minimum: 1
        maximum: 10000
        description: a whole number from 1 to 10,000
      bootstrap: *jobs
