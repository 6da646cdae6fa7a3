# A step for each column to impute, with the terms of its model. Returns the steps, the terms, the
# variables with any that formulas added, their waves, the clusters and the analysis model.
plan_models <- function(variables, rules, rows, indicators) {
  is_column <- variable_roles(variables) != "control"
  columns <- variable_columns(variables)
  narrowed <- narrow_predictors(variables, rules, columns[is_column])
  book <- new_book(narrowed, names(columns)[is_column], rows)
  enter_all_levels(book, rules)
  enter_analysis(book, only_rule(rules, "analysis") %||% implied_analysis(rules, book))
  targets <- which(variable_roles(variables) == "impute")
  drawn <- targets %in% book$analysis$drawn
  steps <- c(
    ruled_steps(targets[!drawn], default_terms(book, FALSE), rules, book),
    if (any(drawn)) ruled_steps(targets[drawn], default_terms(book, TRUE), rules, book, FALSE)
  )
  if (indicators) {
    steps <- add_indicators(steps, book)
  }
  steps <- lapply(steps, adapt_step, book)
  c(
    list(steps = steps, wave = narrowed$wave),
    mget(c("terms", "variables", "clusters", "analysis"), book)
  )
}

# Rules without a target are checked all the same, if `all`.
ruled_steps <- function(targets, dot, rules, book, all = TRUE) {
  ruled_by <- vapply(book$variables[targets], function(x) x$rule$number %||% 0L, 0L)
  steps <- lapply(targets[ruled_by == 0], new_step, enter_terms(book, dot, has_margins(dot)), book)
  for (k in which(
    vapply(rules, `[[`, "", "role") == "method" & (all | seq_along(rules) %in% ruled_by)
  )) {
    steps <- c(steps, rule_steps(rules[[k]], targets[ruled_by == k], dot, book))
  }
  steps
}

adapt_step <- function(step, book) {
  if (is.null(book$analysis)) {
    return(clustered_step(step, book))
  }
  step <- clustered_step(analysis_step(step, book), book)
  compatible_step(cross_level_step(step, book), book)
}

# Gathers the variables and the terms that the rules use, each once.
new_book <- function(narrowed, names, rows) {
  rlang::env(
    variables = narrowed$variables,
    allowed = narrowed$allowed,
    names = names,
    rows = rows,
    terms = list(),
    keys = character(),
    defaults = list(),
    dot = as.list(narrowed$dot),
    clusters = list(),
    spreads = list(),
    analysis = NULL
  )
}

rule_steps <- function(rule, targets, dot, book) {
  if (is_method(rule$method, "reference")) {
    return(trial_steps(rule, targets, book))
  }
  expr <- rlang::quo_get_expr(rule$predictors)
  terms <- read_terms(rule$predictors, dot, book)
  named <- read_terms(rule$predictors, list(), book)
  check_named(book$variables[setdiff(unlist(terms), unlist(dot))], rule)
  if (is_method(rule$method, "joint_normal")) {
    return(joint_steps(rule, targets, terms, named, book))
  }
  check_feedback(named, targets, book, rule)
  entered <- enter_terms(book, terms, has_margins(terms))
  entered$named <- unlist(named[lengths(named) == 1])
  entered$mentioned <- c(which(book$names %in% names_used(expr)), setdiff(unlist(terms), dot))
  if (isTRUE(rule$method$together)) {
    share_donors(book, rule)
  }
  lapply(targets, new_step, entered, book)
}

read_terms <- function(quosure, dot, book) {
  variable <- function(expr) {
    place <- if (is.symbol(expr)) match(as.character(expr), book$names) else NA
    if (is.na(place)) enter_variable(book, rlang::quo_set_expr(quosure, expr)) else place
  }
  expand_terms(rlang::quo_get_expr(quosure), dot, variable)
}

# Columns that share a donor learn their `partners`, and have as donors only the
# rows that hold them all. Each stands in the design, to be matched on where observed.
share_donors <- function(book, rule) {
  partners <- which(vapply(book$variables, function(x) identical(x$rule$label, rule$label), NA))
  partners <- partners[variable_roles(book$variables[partners]) == "impute"]
  if (length(partners) < 2) {
    return(invisible())
  }
  if (any(c("lower", "upper") %in% names(rule$controls))) {
    refuse(
      "rule",
      c(
        "Columns that share a donor cannot have bounds, as in {.code {rule$label}}.",
        i = "Add {.code together = FALSE}, or give each its own rule."
      )
    )
  }
  lacking <- lapply(book$variables[partners], function(x) c(x$gaps, x$absent, x$unfitted))
  lacking <- sort(unique(unlist(lacking)))
  own_terms <- enter_terms(book, as.list(partners), TRUE)$numbers
  for (number in partners) {
    book$variables[[number]][c("partners", "unfitted", "own_terms")] <-
      list(partners, lacking, own_terms)
  }
}

enter_variable <- function(book, quosure) {
  expr <- rlang::quo_get_expr(quosure)
  if (is.symbol(expr)) {
    name <- as.character(expr)
    if (!name %in% book$names) {
      refuse(
        "formula",
        c("The data have no column {.var {name}}.", i = did_you_mean(name, book$names))
      )
    }
    return(match(name, book$names))
  }
  known <- Position(function(x) x$role == "term" && identical(x$written, quosure), book$variables)
  if (!is.na(known)) {
    return(known)
  }
  variable <- term_variable(quosure, book$variables, book$rows, book$names)
  book$variables <- c(book$variables, list(c(variable, written = quosure)))
  length(book$variables)
}

# Predictors that were asked for by name must be fit to serve.
check_named <- function(variables, rule) {
  for (variable in variables) {
    why <- switch(
      variable$unused,
      left = say("is also in {.fn leave}"),
      type = say("is {.obj_type_friendly {variable$column}}"),
      not_finite = "has missing or infinite values"
    )
    if (length(variable$codec$classes) > size_limits$levels) {
      why <- paste("has over", count_of(size_limits$levels), "categories")
    }
    if (!is.null(why)) {
      refuse(
        "formula",
        c(
          "{.var {variable$name}} cannot be a predictor, as it {why}.",
          i = "Take it out of {.code {rule$label}}."
        )
      )
    }
  }
}

term_sources <- function(term, variables) {
  unique(unlist(lapply(variables[term], `[[`, "sources")))
}

# A term that depends on the column being imputed is left out of that column's
# model. If that leaves it out of every model of its rule, it is a mistake.
check_feedback <- function(terms, targets, book, rule) {
  for (term in terms[length(targets) > 0]) {
    circular <- all(targets %in% term_sources(term, book$variables))
    one_of_several <- length(term) == 1 &&
      identical(book$variables[[term]]$rule$label, rule$label) &&
      !identical(rlang::quo_get_expr(rule$columns), as.name(book$names[term]))
    if (circular && !one_of_several) {
      label <- paste(variable_names(book$variables[term]), collapse = ":")
      refuse(
        "formula",
        c(
          "{.var {label}} cannot predict {.var {book$names[targets]}}, which it depends on.",
          i = "Take it out of {.code {rule$label}}."
        )
      )
    }
  }
}

# Whether each term stands beside all its lower terms. Only then can its numbers
# be centred without changing the model.
has_margins <- function(terms) {
  keys <- term_keys(terms)
  whole <- lengths(terms) <= 1
  for (size in sort(unique(lengths(terms)[!whole]))) {
    own <- lengths(terms) == size
    without <- function(k) term_keys(lapply(terms[own], `[`, -k)) %in% keys[whole]
    whole[own] <- Reduce(`&`, lapply(seq_len(size), without))
  }
  whole
}

# The terms' numbers in the book, and for each source the terms that depend on it.
enter_terms <- function(book, terms, centred) {
  centred <- rep_len(centred, length(terms))
  keys <- paste(term_keys(terms), centred)[seq_along(terms)]
  new <- !keys %in% book$keys
  entry <- function(term, centred) {
    list(variables = term, centred = centred, sources = term_sources(term, book$variables))
  }
  book$terms <- c(book$terms, Map(entry, terms[new], centred[new]))
  book$keys <- c(book$keys, keys[new])
  numbers <- match(keys, book$keys)
  sources <- lapply(book$terms[numbers], `[[`, "sources")
  list(
    numbers = numbers,
    variables = terms,
    source = unlist(sources),
    dependent = rep(numbers, lengths(sources))
  )
}

new_step <- function(target, terms, book) {
  variable <- book$variables[[target]]
  codec <- variable$codec
  type <- if (is.null(codec$classes)) "measured" else "categorical"
  book$defaults[[type]] <- book$defaults[[type]] %||% default_method(codec)
  method <- settle_method(variable$rule$method %||% book$defaults[[type]], codec)
  own <- terms$dependent[terms$source %in% c(target, variable$partners)]
  used <- if (length(codec$classes) == 1) integer() else terms$numbers[!terms$numbers %in% own]
  if (!is.null(book$allowed[[target]])) {
    used <- setdiff(used, barred_terms(terms, book$allowed[[target]]))
  }
  classes <- if (is.null(variable$unfitted)) codec$classes else fitted_values(variable)
  model <- model_name(method, length(classes), length(used) > 0)
  list(target = target, method = method, model = model, terms = used)
}

# What a formula names is allowed: alone if it stands alone, and in any product.
barred_terms <- function(terms, allowed) {
  alone <- rep(lengths(terms$variables) == 1, lengths(terms$variables))
  variables <- unlist(terms$variables)
  named <- ifelse(alone, variables %in% terms$named, variables %in% terms$mentioned)
  rep(terms$numbers, lengths(terms$variables))[!named & !variables %in% allowed]
}

# The distinct values that a column's model learns from.
fitted_values <- function(variable) {
  sort(unique(blank_out(variable$numbers[[1]], c(variable$unfitted, variable$untrained))))
}

term_labels <- function(plan) {
  names <- variable_names(plan$variables)
  columns <- variable_roles(plan$variables) != "term"
  names[columns] <- as_code(names[columns])
  label <- function(term) {
    if (length(term$variables) == 1 && is.null(term$averaged)) {
      return(names[term$variables])
    }
    runs <- rle(term$variables)
    powers <- paste0(names[runs$values], ifelse(runs$lengths > 1, paste0("^", runs$lengths), ""))
    paste0(paste(powers, collapse = ":"), mean_words(plan$clusters[term$clusters]))
  }
  vapply(plan$terms, label, "")
}

mean_words <- function(clusters) {
  sprintf(" (mean in %s)", vapply(clusters, `[[`, "", "name"))
}
