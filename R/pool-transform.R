#' Pool functions of coefficients, or numbers of your own
#'
#' `pool_transform()` computes each function in every imputation, with its variance by
#' the delta method, and pools those, as Stata's `mi estimate (name: ...)` does. Choose
#' a scale on which the result is about normal: the logarithm of a positive ratio, say.
#'
#' `pool_scalar()` applies Rubin's rules to one quantity that you have estimated in each
#' imputation.
#'
#' @inheritParams variance_table
#' @param ... For `pool_transform()`, expressions in the names of the coefficients,
#'   or functions of the named vector of them. Their names become the terms. For
#'   `pool_scalar()`, empty.
#' @param estimate The estimate in each imputation.
#' @param variance,std.error One of these, in each imputation.
#' @param dfcom The degrees of freedom on complete data.
#' @param conf.level The interval's coverage.
#' @returns `pool_transform()` returns a pooled result, as [pool()] does.
#'   `pool_scalar()` returns one row, with the columns of
#'   [summary()][summary.lacuna_mipo] and of [variance_table()].
#' @examples
#' imp <- impute(airquality, seed = 1)
#' pooled <- pool(with(imp, lm(Ozone ~ Wind + Temp)))
#' pool_transform(pooled, ratio = Wind / Temp, at_80 = `(Intercept)` + 10 * Wind + 80 * Temp)
#'
#' ozone <- lapply(complete(imp, "all"), `[[`, "Ozone")
#' pool_scalar(sapply(ozone, mean), sapply(ozone, var) / 153, dfcom = 152)
#' @order 1
#' @export
pool_transform <- function(object, ...) {
  object <- as_pooled(object)
  check_covariances(object)
  wanted <- rlang::enquos(..., .named = TRUE)
  if (length(wanted) == 0) {
    refuse("argument", "Give functions of the coefficients, as in {.code ratio = a / b}.")
  }
  value <- function(coefficients) transformed(wanted, coefficients)
  places <- needed_coefficients(wanted, rownames(object$estimates))
  parts <- coefficient_parts(object, places)
  each <- lapply(seq_len(object$m), function(k) {
    delta_method(value, parts$estimates[, k], matrix(parts$covariances[, k], length(places)))
  })
  dfcom <- apply(each[[1]]$jacobian != 0, 1, function(used) {
    min(object$pooled$dfcom[places[used]], Inf)
  })
  all_of <- function(part) unlist(lapply(each, `[[`, part), use.names = FALSE)
  result <- new_pooled(names(each[[1]]$estimate), all_of("estimate"), all_of("covariance"), dfcom)
  result[c("call", "glanced", "rows_vary")] <- list(
    match.call(),
    object$glanced["nobs"],
    object$rows_vary
  )
  result
}

# Arithmetic on coefficients needs only those that it names. Other code may read any.
needed_coefficients <- function(quosures, terms) {
  exprs <- lapply(quosures, rlang::quo_squash)
  named <- unlist(lapply(exprs, all.vars))
  calls <- setdiff(unlist(lapply(exprs, all.names)), named)
  arithmetic <- c("(", "+", "-", "*", "/", "^", "c", "abs", "sqrt", "exp", "expm1", "log", "plogis")
  plain <- length(named) && all(named %in% terms) && all(calls %in% arithmetic)
  which(!plain | terms %in% named)
}

transformed <- function(quosures, coefficients) {
  one <- function(quosure, name) {
    value <- withCallingHandlers(
      {
        value <- rlang::eval_tidy(quosure, as.list(coefficients))
        if (is.function(value)) value(coefficients) else value
      },
      error = function(error) {
        terms <- "The coefficients are {.var {names(coefficients)}}."
        refuse("expression", c("Cannot compute {.var {name}}.", i = terms), parent = error)
      }
    )
    if (!is.numeric(value) || length(value) == 0 || !all(is.finite(value))) {
      refuse("expression", "{.var {name}} must be a finite number in every imputation.")
    }
    named <- length(value) > 1 && rlang::is_named(value)
    names <- if (named) names(value) else paste0(name, if (length(value) > 1) seq_along(value))
    rlang::set_names(as.double(value), names)
  }
  values <- unlist(unname(Map(one, quosures, names(quosures))))
  rlang::set_names(values, make.unique(names(values)))
}

# Central differences, in steps that are small against each standard error.
jacobian_of <- function(f, at, covariance) {
  steps <- 1e-4 * sqrt(diag(covariance))
  slope <- function(j) {
    step <- replace(numeric(length(at)), j, steps[j])
    (f(at + step) - f(at - step)) / max(2 * steps[j], .Machine$double.xmin)
  }
  do.call(cbind, lapply(seq_along(at), slope))
}

delta_method <- function(f, at, covariance) {
  estimate <- f(at)
  jacobian <- jacobian_of(f, at, covariance)
  covariance <- jacobian %*% tcrossprod(covariance, jacobian)
  list(estimate = estimate, jacobian = jacobian, covariance = covariance)
}
