#' Fit and pool a regression in one quick step
#'
#' Gives what `pool(with(imp, glm(...)))` does, many times faster, for linear, logistic
#' and Poisson regression. The fits run in Rust, on several threads.
#'
#' Estimates and standard errors are converged to about eight digits; `glm()` stops
#' sooner unless it is given a smaller `epsilon`. Rows with a missing value are left out,
#' as they are there. Collinear terms and perfect prediction are errors.
#'
#' @param imp A result of [impute()] or [as_imputed()].
#' @param formula A model formula, as for [glm()]. `.` stands for all other columns.
#' @param family `gaussian`, `binomial`, `poisson`, `quasibinomial` or `quasipoisson`, each
#'   with its usual link.
#' @param weights,subset Expressions of the columns, as for [glm()].
#' @param threads How many fits run at once; by default, as for [impute()].
#' @inheritParams pool
#' @returns A pooled result, as from [pool()].
#' @examples
#' imp <- impute(airquality, seed = 1)
#' pool_glm(imp, Ozone ~ Wind * Temp + factor(Month))
#' pool_glm(imp, Ozone > 60 ~ Wind + Solar.R, binomial, exponentiate = TRUE)
#' @export
pool_glm <- function(
  imp,
  formula,
  family = stats::gaussian,
  ...,
  weights = NULL,
  subset = NULL,
  dfcom = NULL,
  exponentiate = FALSE,
  threads = NULL
) {
  check_unused(...)
  check_imputed(imp)
  check_poolable(imp$m)
  check_formula(formula, TRUE, "y ~ x")
  model <- rlang::env(
    topenv(),
    source = column_source(imp),
    terms = stats::terms(formula, data = plain_frame(named_columns(imp$data))),
    family = check_family(family),
    extras = Filter(Negate(rlang::quo_is_null), rlang::enquos(weights = weights, subset = subset))
  )
  threads <- if (is.null(threads)) default_threads() else check_whole(threads, 1)
  pooled <- pool(fit_across(model, threads), dfcom, exponentiate = exponentiate)
  pooled$call <- match.call()
  pooled
}

check_family <- function(family) {
  links <- c(gaussian = "identity", binomial = "logit", poisson = "log")
  links <- c(links, quasibinomial = "logit", quasipoisson = "log")
  if (rlang::is_string(family) && family %in% names(links)) {
    family <- getExportedValue("stats", family)
  }
  family <- if (is.function(family)) tryCatch(family(), error = function(error) NULL) else family
  if (!inherits(family, "family") || !identical(unname(links[family$family]), family$link)) {
    refuse(
      "argument",
      c(
        "{.arg family} must be {.or {.code {names(links)}}}, with its usual link.",
        i = "For any other, use {.code pool(with(imp, glm(...)))}."
      )
    )
  }
  family
}

# Imputations go to Rust in batches, which bounds the memory and the wait for an interrupt.
fit_across <- function(model, threads) {
  frame <- imputed_frame(model, 1)
  layout <- model_layout(model, frame)
  m <- model$source$x$m
  size <- max(8, 5e7 %/% (nrow(model$source$x$data) * length(layout$columns)))
  batch <- function(numbers) {
    inputs <- model_inputs(model, frame, numbers)
    spec <- c(layout[c("columns", "outcome", "offsets")], inputs, link = model$family$link)
    fits <- from_rust(.Call(
      wrap__regress_all,
      c(spec, imputations = length(numbers), threads = threads)
    ))
    Map(new_glm, fits, numbers[seq_along(fits)], list(model), list(layout))
  }
  unlist(lapply(unname(split(seq_len(m), (seq_len(m) - 1) %/% size)), batch), recursive = FALSE)
}

# One imputation's model frame, as `glm()` would make it.
imputed_frame <- function(model, number) {
  terms <- model$terms
  environment(terms) <- completed_env(model$source, number, environment(terms))
  withCallingHandlers(
    {
      extras <- lapply(model$extras, imputed_value, model, number)
      options <- list(na.action = drop_incomplete, drop.unused.levels = TRUE)
      do.call(model.frame, c(list(terms), extras, options))
    },
    error = function(error) {
      refuse("formula", "Cannot compute the model's terms in imputation {number}.", parent = error)
    }
  )
}

# `anyNA()` would test a factor's cells one by one.
drop_incomplete <- function(frame) {
  if (any(vapply(frame, function(x) anyNA(unclass(x)), NA))) stats::na.omit(frame) else frame
}

imputed_value <- function(quosure, model, number) {
  expr <- rlang::quo_squash(quosure)
  only <- if (is.symbol(expr)) as.character(expr)
  eval(expr, completed_env(model$source, number, rlang::quo_get_env(quosure), only))
}

new_glm <- function(fit, number, model, layout) {
  if (!is.null(fit$flaw)) {
    refuse_flaw(fit$flaw, number, layout$names[fit$column])
  }
  df <- fit$rows - length(layout$names)
  scale <- if (model$family$family %in% c("binomial", "poisson")) 1 else fit$squares / df
  intercept <- attr(model$terms, "intercept")
  fields <- list(
    coefficients = rlang::set_names(fit$coefficients, layout$names),
    covariance = matrix(scale * fit$covariance, length(layout$names)),
    df.residual = df,
    rows = fit$rows,
    shares = if (model$family$link == "identity") {
      explained_shares(fit$squares, fit$total_squares, fit$rows, df, intercept)
    },
    family = model$family,
    terms = model$terms,
    number = number,
    shared = model
  )
  structure(c(fields, layout[c("xlevels", "contrasts")]), class = "lacuna_glm")
}

refuse_flaw <- function(flaw, number, term) {
  if (flaw == "level") {
    refuse(
      "pool",
      c(
        "The models for imputations 1 and {number} differ in the levels behind {.var {term}}.",
        i = "A category may be empty in some imputations. Merge it with another."
      )
    )
  }
  if (flaw == "collinear") {
    refuse_unestimated(number, term)
  }
  refuse(
    "pool",
    c(
      "Imputation {number} predicts the outcome perfectly, so {.var {term}} has no estimate.",
      i = "Merge a category that has no events with another, or drop the term."
    )
  )
}

#' @export
vcov.lacuna_glm <- function(object, ...) {
  `dimnames<-`(object$covariance, rep(list(names(object$coefficients)), 2))
}

#' @export
nobs.lacuna_glm <- function(object, ...) object$rows

#' @export
model.frame.lacuna_glm <- function(formula, ...) imputed_frame(formula$shared, formula$number)
