#' Pool analyses by Rubin's rules
#'
#' Combines the fits of one model to several imputations into one set of
#' estimates, whose standard errors allow for the missing values.
#'
#' With `m` estimates, their mean covariance `W` and their covariance between
#' imputations `B`, the pooled covariance is `T = W + (1 + 1/m) B`. Each term's
#' degrees of freedom are Barnard and Rubin's. The fraction of missing
#' information is Stata's, `1 - L(df) / L(dfcom) * W / T` with
#' `L(u) = (u + 1) / (u + 3)`.
#'
#' The average RVI is `(1 + 1/m) tr(B W^-1) / k` over all `k` coefficients. The model
#' test is [pool_test()]'s Wald test of all but intercepts, cut points and scales.
#'
#' @section What is checked:
#' It is an error if the fits differ in their terms or in a factor's levels, as when
#' a category is empty in one imputation; or if one has failed, has not converged, or
#' has an `NA` coefficient. If the fits are of different rows, there is a warning. That
#' is sound for a subgroup that an imputed column defines, and the smallest
#' complete-data df are then used.
#'
#' @param object The result of [with()][with.lacuna_mids], mice's `mira`, or a list
#'   of fits. A fit is any model with [coef()] and [vcov()] methods; of a mixed model,
#'   the fixed effects are pooled. Failing those, it is anything with a `tidy()` method
#'   or a table that gives `term`, `estimate` and `std.error`, though joint tests are
#'   then impossible.
#' @param dfcom The degrees of freedom that the analysis would have on complete
#'   data: one number, or one for each term. By default these are what the model's
#'   own tests use: the residual df for [lm()], the design's for a survey model, each
#'   term's for `nlme::lme()` and lmerTest, and `Inf` where it uses z or has no tests,
#'   as for logistic, Cox, ordinal, GEE and lme4 models.
#' @param vcov A function that gives a fit's covariance matrix in place of [vcov()],
#'   such as `sandwich::vcovHC`.
#' @param exponentiate Print estimates and intervals as ratios, such as odds ratios.
#' @param ... Must be empty.
#' @returns An object of class `lacuna_mipo`, which is also a `mipo` object for the
#'   mice package. It holds the fits. [summary()][summary.lacuna_mipo] gives its table.
#' @seealso [variance_table()], [pool_test()], [pool_transform()],
#'   [predict()][predict.lacuna_mipo], and [pool_glm()] for speed.
#' @references Rubin DB (1987). *Multiple Imputation for Nonresponse in
#'   Surveys*. Wiley.
#'
#'   Barnard J, Rubin DB (1999). Small-sample degrees of freedom with multiple
#'   imputation. *Biometrika* 86, 948-955.
#' @examples
#' imp <- impute(airquality, seed = 1)
#' pooled <- pool(with(imp, lm(Ozone ~ Solar.R + Wind + Temp)))
#' pooled
#' pool(with(imp, glm(Ozone > 40 ~ Wind, family = binomial)), exponentiate = TRUE)
#' @export
pool <- function(object, dfcom = NULL, ..., vcov = NULL, exponentiate = FALSE) {
  check_unused(...)
  fits <- fits_of(object)
  if (!is.null(vcov) && !is.function(vcov)) {
    refuse("argument", "{.arg vcov} must be a function of a fit, such as {.code sandwich::vcovHC}.")
  }
  parts <- align_fits(Map(fit_parts, fits, seq_along(fits), list(vcov)))
  all_of <- function(part) as.double(unlist(lapply(parts, `[[`, part), use.names = FALSE))
  terms <- names(parts[[1]]$estimate)
  own_df <- apply(matrix(all_of("df"), length(terms)), 1, min)
  pooled <- new_pooled(terms, all_of("estimate"), all_of("covariance"), check_dfcom(dfcom, own_df))
  pooled$call <- match.call()
  pooled$glanced <- bind_tables(lapply(fits, fit_summary))
  pooled$rows_vary <- rows_vary(fits, pooled$glanced$nobs, inherits(object, "mira"))
  pooled[c("slopes", "outcomes")] <- parts[[1]][c("slopes", "outcomes")]
  pooled$exponentiate <- check_flag(exponentiate)
  pooled$analyses <- fits
  pooled
}

check_dfcom <- function(dfcom, usual) {
  sized <- is.numeric(dfcom) && length(dfcom) %in% c(1, length(usual))
  if (!is.null(dfcom) && !(sized && isTRUE(all(dfcom > 0)))) {
    refuse(
      "argument",
      "{.arg dfcom} must be a positive number or {.code Inf}, or one for each term."
    )
  }
  rep_len(as.double(dfcom %||% usual), length(usual))
}

# Row names tell rows apart only if all fits are of one data set's imputations.
rows_vary <- function(fits, counts, same_data) {
  rows <- if (same_data) lapply(fits, fit_row_names)
  vary <- length(unique(counts)) > 1 || !all(vapply(rows, identical, NA, rows[[1]]))
  if (vary) {
    cli::cli_warn(
      c(
        "The rows analysed differ between imputations: there are {rows_words(counts)}.",
        i = "That is sound for a subgroup that an imputed column defines.",
        i = "Otherwise look for a term, such as a logarithm, that some imputed values lack."
      ),
      class = "lacuna_warning_rows"
    )
  }
  vary
}

rows_words <- function(counts) paste(count_of(unique(range(counts))), collapse = " to ")

# Fits or a pooled result, as the latter.
as_pooled <- function(x) {
  if (inherits(x, "lacuna_mipo")) {
    return(x)
  }
  if (inherits(x, "mipo")) {
    refuse(
      "pool",
      c(
        "This is a result of mice's {.fn pool}, which keeps too little.",
        i = "Pool with {.code lacuna::pool()}."
      )
    )
  }
  pool(x)
}

fits_of <- function(object) {
  fits <- if (inherits(object, "mira")) object$analyses else object
  if (!is.list(fits) || (is.object(fits) && !inherits(fits, "list"))) {
    refuse(
      "pool",
      c(
        "{.arg object} must hold a fit for each imputation, not be {.obj_type_friendly {object}}.",
        i = "Fit the model with {.code with(imp, lm(y ~ x))}, and pool that."
      )
    )
  }
  check_poolable(length(fits))
  unname(fits)
}

check_poolable <- function(m) {
  if (m < 2) {
    refuse(
      "pool",
      c(
        "Pooling needs at least two imputations, to see how they differ.",
        i = "Impute with {.code m = 20}, the default."
      )
    )
  }
}

# Rubin's rules for each row of a matrix of `estimates` by imputation. A `jackknife` has a row for
# each cell of it, without that imputation.
pool_terms <- function(estimates, variances, dfcom, jackknife = FALSE) {
  dfcom <- rep_len(as.double(dfcom), NROW(estimates))
  pooled <- .Call(wrap__pool_terms, as.double(estimates), as.double(variances), dfcom, jackknife)
  vctrs::new_data_frame(from_rust(pooled))
}

# From each imputation's estimates and covariance matrix, end to end. The first
# four fields are mice's.
new_pooled <- function(terms, estimates, covariances, dfcom) {
  k <- length(terms)
  estimates <- matrix(estimates, k, dimnames = list(terms, NULL))
  covariances <- matrix(covariances, k * k)
  each <- pool_terms(estimates, term_variances(covariances), dfcom)
  matrices <- from_rust(.Call(wrap__pool_matrices, estimates, covariances, k))
  table <- new_table(
    term = factor(terms, terms),
    m = ncol(estimates),
    estimate = each$estimate,
    ubar = each$within,
    b = each$between,
    t = each$total,
    dfcom = dfcom,
    df = each$df,
    riv = each$rvi,
    lambda = each$lambda,
    fmi = each$fmi
  )
  fields <- list(
    call = NULL,
    m = ncol(estimates),
    pooled = table,
    glanced = new_table(nobs = NA_real_),
    format = 1L,
    estimates = estimates,
    covariances = covariances,
    slopes = logical(k),
    rows_vary = FALSE,
    exponentiate = FALSE
  )
  squares <- lapply(matrices, matrix, k, dimnames = list(terms, terms))
  structure(c(fields, squares), class = c("lacuna_mipo", "mipo"))
}

# The diagonals of covariance matrices that each stand in a column.
term_variances <- function(covariances) {
  k <- round(sqrt(nrow(covariances)))
  covariances[seq(1, k * k, by = k + 1), , drop = FALSE]
}
