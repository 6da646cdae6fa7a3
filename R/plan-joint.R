# The columns of a joint normal model, which learn their `partners` and share their terms.

# The rule as it is for one of its columns.
member_rule <- function(rule, name, column, missing_rows) {
  method <- rule$method
  codec <- learn_codec(column, missing_rows, if (method$latent) NA else FALSE)
  method$coding <- if (is.null(codec$classes) || name %in% names(method$scales)) {
    "measured"
  } else if (!method$latent) {
    "indicators"
  } else if (is_nominal(codec)) {
    "nominal"
  } else {
    "ordered"
  }
  method["scale"] <- list(if (method$coding == "measured") method$scales[[name]] %||% method$scale)
  rule$method <- method
  rule$controls <- c(rule$controls, Filter(length, lapply(rule$own_bounds, `[[`, name)))
  rule
}

joint_steps <- function(rule, targets, terms, named, book) {
  own <- which(vapply(book$variables, function(x) identical(x$rule$label, rule$label), NA))
  check_joint(rule, book$names[own], targets, named, book)
  complete <- Filter(function(k) is.na(book$variables[[k]]$unused), setdiff(own, targets))
  terms <- unique(c(terms, as.list(complete)))
  entered <- enter_terms(book, terms, has_margins(terms))
  entered$named <- entered$mentioned <- unlist(c(named, complete))
  for (number in targets) {
    book$variables[[number]]$partners <- targets
  }
  steps <- lapply(targets, new_step, entered, book)
  shared <- unique(unlist(lapply(steps, `[[`, "terms"))) %||% integer()
  lapply(steps, replace, "terms", list(shared))
}

check_joint <- function(rule, own, targets, named, book) {
  unknown <- setdiff(c(names(rule$method$scales), unlist(lapply(rule$own_bounds, names))), own)
  if (length(unknown)) {
    refuse(
      "rule",
      c(
        "{.code {rule$label}} has a bound or a transformation for {.var {unknown}}.",
        i = "Name only columns that are on its left.",
        i = did_you_mean(unknown[1], own)
      )
    )
  }
  for (term in named[!named %in% as.list(targets)]) {
    inside <- intersect(term_sources(term, book$variables), targets)
    if (length(inside)) {
      label <- paste(variable_names(book$variables[term]), collapse = ":")
      refuse(
        "formula",
        c(
          "{.var {label}} cannot be a predictor in a joint model of {.var {book$names[inside]}}.",
          i = "Make it a column and put it on the left, or use {.fn by_normal}."
        )
      )
    }
  }
}

# A run that only traces keeps every parameter, and by default takes 1,000 steps.
tracing_rules <- function(rules) {
  joint <- vapply(rules, function(rule) is_method(rule$method, "joint_normal"), NA)
  if (!any(joint)) {
    refuse("argument", "{.arg m} must be 1 or more, unless it is to trace {.fn by_joint_normal}.")
  }
  for (k in which(joint)) {
    rules[[k]]$method$burnin <- rules[[k]]$method$burnin %||% 1000L
  }
  rules
}

joint_partners <- function(step, plan) {
  if (step$model %in% c("joint_normal", "reference")) {
    setdiff(plan$variables[[step$target]]$partners, step$target)
  }
}
