#' Means and covariances of incomplete data, by maximum likelihood
#'
#' Fits a multivariate normal distribution to all the observed values by the EM algorithm,
#' as Stata's `mi impute mvn, emonly` does.
#'
#' A factor or text column enters as an indicator for each category but the first. Identifiers
#' are left out, and so are rows with nothing observed.
#'
#' The likelihood has no maximum where columns are collinear, two are hardly ever observed
#' together, or there are too few rows. A ridge prior is then added, and the result says so.
#'
#' @param data A data frame or a matrix.
#' @param given Complete predictors, as in `~ age + sex`. All other columns are normal
#'   given those.
#' @param ... Must be empty.
#' @param ridge Shrink the associations as if so many more rows had shown none.
#' @param tolerance Stop when no parameter of the standardised columns changes by more.
#' @param maxit The most iterations.
#' @returns A list of class `lacuna_em`:
#' * `mean` and `cov`, which has the divisor n. With `given`, `cov` is of the residuals,
#'   and `mean` is at the predictors' means.
#' * `coefficients`, with a row for the intercept and each predictor.
#' * `loglik`, without the term in 2 pi, as Stata prints it. [logLik()] includes that term.
#' * `worst_fraction` of missing information, which is EM's rate of convergence, and the
#'   `worst_direction` in which it lies: a unit change in the `coefficients` and `cov` of the
#'   standardised columns.
#' * `iterations`, `converged`, `nobs`, the `ridge` in rows, and any `note` on why it was added.
#' @seealso [ml_regression()], and [by_joint_normal()] to impute from this model.
#' @examples
#' em_normal(airquality[1:4])
#' fit <- em_normal(airquality[1:4], given = ~ Wind + Temp)
#' coef(fit)
#' logLik(fit)
#' @export
em_normal <- function(data, given = NULL, ..., ridge = NULL, tolerance = 1e-8, maxit = 10000) {
  check_unused(...)
  data <- check_data(data)
  frame <- open_frame(check_formula(given %||% ~1, FALSE, "~ age + sex", "given"), data, "given")
  x <- given_design(frame)
  others <- named_columns(data)[!working_names(data) %in% all.vars(attr(frame, "terms"))]
  y <- numeric_table(others)
  options <- list(
    ridge = check_ridge(ridge),
    tolerance = check_tolerance(tolerance),
    maxit = check_whole(maxit, 2)
  )
  varying <- varies(y)
  new_em(run_em(x, y[varying], options), x, y, varying)
}

check_tolerance <- function(tolerance) {
  if (!is_number(tolerance) || tolerance < 1e-13 || tolerance > 0.1) {
    refuse("argument", "{.arg tolerance} must be one number from 1e-13 to 0.1.")
  }
  tolerance
}

given_design <- function(frame) {
  incomplete <- names(frame)[vapply(frame, anyNA, NA)]
  if (length(incomplete) || attr(attr(frame, "terms"), "intercept") == 0) {
    refuse(
      "formula",
      c(
        "{.arg given} must have an intercept, and no gaps.",
        i = if (length(incomplete)) "Take {.var {incomplete}} out of it, to be modelled too."
      )
    )
  }
  frame_design(frame)
}

# Rust's fit to the columns `y` given `x`, with the `units` of both.
run_em <- function(x, y, options = list()) {
  if (length(y) == 0) {
    refuse("data", "{.arg data} has no column to model: each is given, constant or an identifier.")
  }
  check_design_width(length(x) + length(y))
  columns <- unname(c(x, y))
  seen <- column_summaries(columns)
  units <- list(
    centre = c(0, seen$mean[-1]),
    scale = replace(seen$spread, seen$spread == 0, 1),
    cells = seen$count
  )
  model <- c(list(columns = columns, given = length(x)), units)
  options <- utils::modifyList(list(tolerance = 1e-8, maxit = 10000), options)
  fit <- await_task(.Call(wrap__em_fit, c(model, options)))
  if (!fit$estimate$converged) {
    cli::cli_warn(
      c("EM had not converged after {options$maxit} iterations.", i = "Raise {.arg maxit}."),
      class = "lacuna_warning_em"
    )
  }
  c(fit$estimate, fit[-1], list(units = units))
}

# What turns the coefficients of standardised predictors, the intercept first, into their own.
unstandardiser <- function(centre, scale) {
  back <- diag(1 / scale, length(scale))
  back[1, -1] <- -centre[-1] / scale[-1]
  back
}

em_note <- function(fit, names) {
  switch(
    fit$trouble,
    crowded = "A column has too few observed values for so many others.",
    apart = sprintf(
      "%s are hardly ever observed together.",
      paste(names[fit$pair], collapse = " and ")
    ),
    blind = "A predictor does not vary in the rows where one of the columns is observed.",
    singular = "The covariance is singular: some columns determine another."
  )
}

new_em <- function(fit, x, y, varying) {
  given <- seq_along(x)
  own <- lapply(fit$units, `[`, -given)
  # A constant column has its value as its mean, and zeros elsewhere.
  spread_out <- function(cells, square) {
    all <- matrix(0, length(if (square) y else x), length(y))
    all[if (square) varying else given, varying] <- cells
    `dimnames<-`(all, list(names(if (square) y else x), names(y)))
  }
  back <- unstandardiser(fit$units$centre[given], fit$units$scale[given])
  slopes <- back %*% matrix(fit$coefficients * rep(own$scale, each = length(x)), length(x))
  coefficients <- spread_out(slopes, FALSE)
  coefficients[1, varying] <- coefficients[1, varying] + own$centre
  coefficients[1, !varying] <- vapply(y[!varying], max, 0, na.rm = TRUE)
  slow <- max(sqrt(sum(fit$slow_coefficients^2, fit$slow_covariance^2)), 1e-300)
  result <- list(
    mean = colSums(coefficients * vapply(x, mean, 0)),
    cov = spread_out(fit$covariance * outer(own$scale, own$scale), TRUE),
    coefficients = replace(coefficients, fit$redundant, NA),
    loglik = fit$loglik - sum(own$cells * log(own$scale)),
    worst_fraction = fit$rate,
    worst_direction = list(
      coefficients = spread_out(fit$slow_coefficients / slow, FALSE),
      cov = spread_out(fit$slow_covariance / slow, TRUE)
    ),
    iterations = fit$iterations,
    converged = fit$converged,
    nobs = fit$rows,
    cells = sum(own$cells),
    df = sum(varying) * (sum(!fit$redundant) + (sum(varying) + 1) / 2),
    ridge = fit$ridge,
    note = em_note(fit, names(y)[varying])
  )
  structure(result, class = "lacuna_em")
}

#' @export
logLik.lacuna_em <- function(object, ...) {
  value <- object$loglik - object$cells * log(2 * pi) / 2
  structure(value, df = object$df, nobs = object$nobs, class = "logLik")
}

#' @export
nobs.lacuna_em <- function(object, ...) object$nobs

#' @export
print.lacuna_em <- function(x, digits = 5, ...) {
  ridge <- if (x$ridge > 0) sprintf("A ridge worth %s was added.", ridge_words(x$ridge))
  writeLines(c(
    sprintf(
      "EM on %s, %s after %s",
      plural(x$nobs, "row"),
      if (x$converged) "converged" else "not converged",
      plural(x$iterations, "iteration")
    ),
    sprintf("Log likelihood %.4f, without the term in 2 pi", x$loglik),
    sprintf("Worst fraction of missing information %.3f", x$worst_fraction),
    if (x$ridge > 0) strwrap(paste(c(x$note, ridge), collapse = " "), cli::console_width())
  ))
  shown <- utils::head(seq_along(x$mean), 12)
  given <- nrow(x$coefficients) > 1
  cat(if (given) "\nCoefficients\n" else "\nMeans\n")
  print(if (given) x$coefficients[, shown, drop = FALSE] else x$mean[shown], digits = digits)
  cat(if (given) "\nResidual covariance\n" else "\nCovariance\n")
  print(x$cov[shown, shown, drop = FALSE], digits = digits)
  writeLines(and_more(length(x$mean) - 12, "column"))
  invisible(x)
}
