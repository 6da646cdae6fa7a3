#' Linear regression by direct maximum likelihood
#'
#' Fits a regression to all the observed data without imputing, as "full information maximum
#' likelihood" in structural equation software does. Set it beside a pooled result: under the
#' same normal model the two agree in large samples.
#'
#' The outcome, the incomplete predictors and any auxiliary columns are jointly normal given
#' the complete predictors. Indicators and products with gaps count as normal columns like any
#' other. Standard errors come from the observed information, so they hold where data are
#' missing at random. Tests and intervals use the normal distribution.
#'
#' @param formula A model formula with an intercept, as for [lm()].
#' @param data A data frame.
#' @param auxiliary Columns that are not in the model but tell of its gaps, as in `~ a + b`.
#' @param ... Must be empty.
#' @returns A fit with methods for [coef()], [vcov()], [confint()], [sigma()], [nobs()],
#'   [logLik()], [summary()] and [tidy()].
#' @seealso [em_normal()]
#' @examples
#' ml_regression(Ozone ~ Solar.R + Wind, airquality, auxiliary = ~Temp)
#' @export
ml_regression <- function(formula, data, auxiliary = NULL, ...) {
  check_unused(...)
  data <- check_data(data)
  frame <- open_frame(check_formula(formula, TRUE, "y ~ x"), data, "formula")
  outcome <- ml_outcome(frame)
  design <- frame_design(frame)
  complete <- !vapply(design, anyNA, NA)
  y <- c(outcome, design[!complete])
  check_varying(c(outcome, design[-1]))
  extra <- auxiliary_design(auxiliary, data, c(names(y), names(design)))
  fit <- run_em(design[complete], c(y, extra), list(regression = seq_along(y)))
  check_identified(fit, names(design)[complete], names(c(y, extra)))
  # Rust has the complete terms first, then the outcome, and its coefficients skip that.
  at <- sum(complete) + 1
  units <- lapply(fit$units, `[`, seq_len(length(design) + 1)[-at])
  back <- fit$units$scale[at] * unstandardiser(units$centre, units$scale)
  back <- cbind(back[order(order(!complete)), , drop = FALSE], 0)
  rownames(back) <- names(design)
  estimates <- fit$regression$estimates
  result <- list(
    coefficients = drop(back %*% estimates) + c(fit$units$centre[at], numeric(length(design) - 1)),
    covariance = back %*% matrix(fit$regression$covariance, length(estimates)) %*% t(back),
    sigma = fit$units$scale[at] * sqrt(estimates[length(estimates)]),
    complete_rows = sum(stats::complete.cases(frame)),
    em = new_em(fit, design[complete], c(y, extra), rep(TRUE, length(c(y, extra)))),
    terms = attr(frame, "terms"),
    call = match.call()
  )
  structure(result, class = c("lacuna_ml", "lacuna_fit"))
}

check_intercept <- function(frame) {
  terms <- attr(frame, "terms")
  if (attr(terms, "intercept") == 0 || !is.null(attr(terms, "offset"))) {
    refuse("formula", "{.arg formula} must have an intercept, and no offset.")
  }
}

ml_outcome <- function(frame) {
  check_intercept(frame)
  if (!column_kind(frame[[1]]) %in% c("number", "logical")) {
    refuse("formula", "The outcome {.var {names(frame)[1]}} must be one column of numbers.")
  }
  outcome <- check_model_numbers(list(as.double(bare(frame[[1]]))), names(frame)[1], "")
  rlang::set_names(outcome, names(frame)[1])
}

check_varying <- function(columns) {
  constant <- names(columns)[!varies(columns)]
  if (length(constant)) {
    refuse("formula", "{.var {constant}} do{?es/} not vary. Take {?it/them} out of the model.")
  }
}

auxiliary_design <- function(auxiliary, data, taken) {
  if (!is.null(auxiliary)) {
    check_formula(auxiliary, FALSE, "~ a + b")
    columns <- frame_design(open_frame(auxiliary, data))
    columns[!names(columns) %in% taken & varies(columns)]
  }
}

check_identified <- function(fit, given, modelled) {
  why <- if (any(fit$redundant)) {
    say("{.var {given[fit$redundant]}} {?is/are} collinear with other terms.")
  } else if (length(fit$regression$covariance) == 0) {
    em_note(fit, modelled) %||% "The observed information is singular."
  }
  if (!is.null(why)) {
    refuse(
      "formula",
      c(
        "The likelihood has no single maximum.",
        as_bullets(why, "x"),
        i = "Drop a term or an auxiliary column, or use {.fn impute}, which has a prior."
      )
    )
  }
}

#' @export
nobs.lacuna_ml <- function(object, ...) object$em$nobs

#' @export
logLik.lacuna_ml <- function(object, ...) logLik(object$em)

#' @export
sigma.lacuna_ml <- function(object, ...) object$sigma

#' @export
print.lacuna_ml <- function(x, ...) {
  print_fit(
    x,
    paste("Linear regression by maximum likelihood:", one_line(stats::formula(x$terms))),
    sprintf(
      "%s, of which %s complete; residual SD %s",
      plural(nobs(x), "row"),
      count_of(x$complete_rows),
      significant(x$sigma, 4)
    )
  )
}
