# The analysis model in the plan's terms:
#
# * `family`, its formula's `env`, and its `response`: the variables of the outcome, by their parts.
# * `products`: its terms as variables' numbers, which a power repeats; `terms`: those in the book.
# * `covariates`: the variables that predict each other; `drawn`: those to draw compatibly.
# * `outcomes`: the imputed columns that the outcome is or comes from.
# * `sources`: all that it rests on; and `extra`: the terms that other columns' models gain.
# * `levels`: its random effects, as a step's are; and `slopes`: those before they are terms.
enter_analysis <- function(book, rule) {
  if (is.null(rule)) {
    return(invisible())
  }
  analysis <- read_analysis(book, rule)
  terms <- enter_terms(book, analysis$products, has_margins(analysis$products))$numbers
  analysis$slopes <- analysis_levels(book, rule)
  analysis$levels <- lapply(analysis$slopes, random_terms, terms, book)
  means <- function(level) mean_terms(terms, level$clusters, rule$means %||% TRUE, book)
  analysis$terms <- c(terms, unlist(lapply(analysis$slopes, means)))
  needed <- c(unlist(analysis$extra), analysis$covariates, outcome_parts(analysis$response))
  book$allowed <- lapply(book$allowed, function(x) if (!is.null(x)) union(x, needed))
  book$analysis <- analysis
}

read_analysis <- function(book, rule) {
  # A rule's own outcome stays on that rule's scale.
  enter <- if (is.null(rule$only)) enter_unscaled else enter_variable
  response <- vapply(rule$response, function(x) enter(book, x), 0L)
  check_response(book$variables[response], names(response), rule)
  own <- outcome_parts(response)
  own_sources <- term_sources(own, book$variables)
  dot <- Filter(function(x) !any(book$variables[[x]]$sources %in% own_sources), book$dot)
  products <- read_analysis_terms(rule$predictors, dot, book)
  check_named(book$variables[setdiff(unlist(products), unlist(dot))], rule)
  used <- unique(c(unlist(products), setdiff(response, own)))
  imputed <- imputed_inputs(used, book$variables)
  drawn <- setdiff(rule$only %||% imputed, own_sources)
  list(
    family = drawn_family(rule, book$variables[[own[[1]]]]),
    env = rlang::quo_get_env(rule$predictors),
    response = response,
    offset = rule$response$offset,
    products = products,
    covariates = union(with_strata_factor(book, rule, used, response), imputed),
    drawn = drawn[vapply(drawn, can_be_drawn, NA, imputed, book)],
    outcomes = imputed_inputs(own, book$variables),
    sources = term_sources(c(used, own), book$variables),
    extra = c(products, hazard_term(book, rule, response))
  )
}

# The first multilevel rule with a random slope on an incomplete column that has no rule. `only`
# such columns are drawn given it.
implied_analysis <- function(rules, book) {
  for (k in which(lengths(book$levels) > 0)) {
    rule <- unclass(rules[[k]])
    own <- Filter(function(x) identical(x$rule$number, k), book$variables)
    slopes <- lapply(rule$bars, function(bar) read_terms(bar$slopes, list(), book))
    only <- Filter(
      function(x) is.null(book$variables[[x]]$rule),
      imputed_inputs(unlist(slopes), book$variables)
    )
    plain <- length(own) == 1 &&
      length(own[[1]]$codec$classes) %in% c(0, 2) &&
      is.null(rule$controls$when)
    if (plain && length(only)) {
      outcome <- rlang::quo_set_expr(rule$predictors, as.name(own[[1]]$name))
      family <- if (is.null(own[[1]]$codec$classes)) "gaussian" else "binomial"
      return(c(rule, list(family = family, response = list(outcome = outcome), only = only)))
    }
  }
}

# A filter cannot be weighed while its follow-up stands still, nor a cluster's value while the
# cluster's effects do.
can_be_drawn <- function(number, covariates, book) {
  gates <- function(other) number %in% book$variables[[other]]$sources
  variable <- book$variables[[number]]
  levels <- column_levels(variable, book)
  !any(vapply(setdiff(covariates, number), gates, NA)) &&
    (length(levels) == 0 || constant_level(variable, levels, book) == 0)
}

# Clusters that another rule names are in the outcome's model too, where that can have them.
analysis_levels <- function(book, rule) {
  levels <- if (length(rule$bars)) enter_levels(book, rule) else book$default_levels
  level <- function(level) {
    products <- unlist(lapply(level$slopes, read_analysis_terms, list(), book), recursive = FALSE)
    list(clusters = level$clusters, keys = term_keys(products))
  }
  lapply(if (rule$family %in% c("gaussian", "binomial")) levels, level)
}
