#' Test several coefficients at once
#'
#' `pool_test()` tests some terms of a model, contrasts of its coefficients, or the
#' model against a smaller one. Given none of those, it tests all slopes.
#'
#' `anova()` tests each term of one model, after all others but those that contain it
#' (type II), by the Wald test. Given several models, it tests each against the one before.
#'
#' @section Methods:
#' * `"wald"` or `"D1"` uses the pooled covariance, and Reiter's (2007) degrees of
#'   freedom. A test of one coefficient has Barnard and Rubin's, and so is its t test.
#'   Those also serve where the data have too few df for Reiter's formula, and, times
#'   `(k + 1) / 2`, where `k (m - 1)` is four or less.
#' * `"chisq"` or `"D2"` combines each imputation's chi-square, and is the roughest. For
#'   models it takes Wald statistics, or likelihood ratios where two models differ by more
#'   than coefficients, as in their random effects.
#' * `"D3"` is Meng and Rubin's (1992) likelihood-ratio test.
#' * `"lrt"` or `"D4"` is Chan and Meng's (2022), which unlike that does not depend on how
#'   a model is parameterised.
#'
#' The last two take the models of [lm()], [glm()], [pool_glm()], `MASS::glm.nb()`,
#' `MASS::polr()`, `nnet::multinom()`, `survival::coxph()` and `survival::survreg()`, and
#' lme4's linear, logistic and Poisson models, by maximum likelihood. Their
#' degrees of freedom are for large samples.
#'
#' @param object A result of [pool()], or fits that it takes. Or each imputation's
#'   chi-square: as numbers, or as tests such as `with(imp, chisq.test(a, b))`.
#' @param reduced A smaller model, fitted to the same imputations; or `terms`.
#' @param terms Terms of the model, as a formula such as `~ region + age:sex`, or the
#'   names of terms or of coefficients.
#' @param contrasts Weights for the coefficients: a vector, a list of them, or a matrix
#'   with a row for each contrast. Named weights may leave out the zeros.
#' @param value What the contrasts or coefficients equal under the null hypothesis.
#' @param method One of those below. The default is `"wald"`.
#' @param df The degrees of freedom of chi-squares that are given as numbers.
#' @param ... For `anova()`, further models. For `pool_test()`, empty.
#' @returns A data frame with a row for each test: `term`, `method`, the F `statistic`, its
#'   `df` and `df.residual`, `p.value`, and the average relative increase in variance, `rvi`.
#'   Its figures are exact, and `print()` rounds them to its `digits`.
#' @references Reiter JP (2007). Small-sample degrees of freedom for multi-component
#'   significance tests with multiple imputation for missing data. *Biometrika* 94, 502-508.
#'
#'   Meng XL, Rubin DB (1992). Performing likelihood ratio tests with multiply-imputed
#'   data sets. *Biometrika* 79, 103-111.
#'
#'   Chan KW, Meng XL (2022). Multiple improvements of multiple imputation likelihood ratio
#'   tests. *Statistica Sinica* 32, 1489-1514.
#' @examples
#' imp <- impute(transform(airquality, Month = factor(Month)), seed = 1)
#' full <- with(imp, lm(Ozone ~ Wind * Temp + Month))
#' pool_test(full, terms = ~Month)
#' pool_test(full, contrasts = c(Month7 = 1, Month8 = -1))
#' pool_test(full, with(imp, lm(Ozone ~ Wind + Temp)), method = "lrt")
#' anova(full)
#' pool_test(with(imp, kruskal.test(Ozone ~ Month)))
#' @export
pool_test <- function(
  object,
  reduced = NULL,
  ...,
  terms = NULL,
  contrasts = NULL,
  value = 0,
  method = NULL,
  df = NULL
) {
  check_unused(...)
  asked <- !vapply(mget(c("reduced", "terms", "contrasts", "df")), is.null, NA)
  if (sum(asked) > 1) {
    refuse("argument", "Give one of {.arg reduced}, {.arg terms}, {.arg contrasts} and {.arg df}.")
  }
  asked["value"] <- !isTRUE(all(value == 0))
  given <- given_chi_squares(object, df)
  if (!is.null(given)) {
    check_idle(asked[names(asked) != "df"], "chi-squares")
    check_choice(method %||% "D2", c("chisq", "D2"), "method")
    return(chi_square_test(given$statistics, given$df, "chi-squares"))
  }
  names <- c(wald = "D1", chisq = "D2", lrt = "D4", D1 = "D1", D2 = "D2", D3 = "D3", D4 = "D4")
  method <- names[[check_choice(method %||% "wald", names(names), "method")]]
  pooled <- as_pooled(object)
  check_idle(asked["df"], "a model")
  if (is.character(reduced) || inherits(reduced, "formula")) {
    terms <- reduced
  } else if (!is.null(reduced) && !is_empty_cox(reduced)) {
    check_idle(asked["value"], "two models")
    return(compare_models(pooled, as_pooled(reduced), method))
  }
  hypothesis <- if (is.null(contrasts)) {
    terms_hypothesis(pooled, terms)
  } else {
    contrast_hypothesis(pooled, contrasts)
  }
  test_hypothesis(pooled, with_values(hypothesis, value), method)
}

check_idle <- function(asked, what) {
  if (any(asked)) {
    refuse("argument", "A test of {what} has no use for {.arg {names(asked)[asked]}}.")
  }
}

# It has nothing to pool, and a test against it is one of all slopes.
is_empty_cox <- function(x) !inherits(x, "mipo") && inherits(fits_of(x)[[1]], "coxph.null")

test_row <- function(term, method, test, df) {
  p <- stats::pf(test$statistic, df, test$df, lower.tail = FALSE)
  as_figures(new_table(
    term = term,
    method = method,
    statistic = test$statistic,
    df = as.double(df),
    df.residual = test$df,
    p.value = p,
    rvi = test$rvi
  ))
}

given_chi_squares <- function(object, df) {
  each <- if (inherits(object, "mira")) object$analyses else object
  if (inherits(each, "mipo") || !(is.list(each) || is.numeric(each)) || length(each) == 0) {
    return(NULL)
  }
  if (all(vapply(each, inherits, NA, "htest"))) {
    return(chi_squares_of_tests(each))
  }
  if (all(vapply(each, function(x) is.numeric(x) && length(x) == 1 && !is.object(x), NA))) {
    list(statistics = unlist(each), df = check_whole(df, 1))
  }
}

chi_squares_of_tests <- function(tests) {
  df <- unique(lapply(tests, function(test) unname(test$parameter)))
  if (!grepl("squared|chisq", names(tests[[1]]$statistic), ignore.case = TRUE)) {
    refuse("pool", c("These tests have no chi-square.", i = "Fit the test's model, and pool that."))
  }
  if (length(df) > 1 || !is_number(df[[1]])) {
    refuse(
      "pool",
      c(
        "The tests do not all have the same degrees of freedom.",
        i = "A category may be empty in some imputations. Merge it with another."
      )
    )
  }
  list(statistics = vapply(tests, function(test) unname(test$statistic), 0), df = df[[1]])
}

chi_square_test <- function(statistics, df, label) {
  check_poolable(length(statistics))
  wrong <- which(!(is.finite(statistics) & statistics >= 0))
  if (length(wrong)) {
    refuse("pool", "Imputation {wrong[1]} has the chi-square {statistics[wrong[1]]}.")
  }
  test_row(label, "D2", from_rust(.Call(wrap__test_chi_squares, as.double(statistics), df)), df)
}

test_hypothesis <- function(pooled, hypothesis, method) {
  if (method %in% c("D3", "D4")) {
    likelihoods <- pooled_likelihoods(pooled)
    return(likelihood_test(likelihoods, likelihoods, hypothesis, method))
  }
  parts <- contrast_parts(pooled, hypothesis)
  if (anyNA(parts$covariances)) {
    check_covariances(pooled)
  }
  df <- nrow(hypothesis$weights)
  found <- if (method == "D1") {
    wald_test(parts)
  } else {
    from_rust(.Call(wrap__wald_chi_squares, parts$estimates, parts$covariances, df))
  }
  if (is.null(found)) {
    refuse(
      "pool",
      c(
        "The covariance of {.var {hypothesis$label}} is singular.",
        i = "Test fewer coefficients; a survey design or few clusters allow only so many."
      )
    )
  }
  if (method == "D2") {
    return(chi_square_test(found, df, hypothesis$label))
  }
  test_row(hypothesis$label, method, found, df)
}

# Each imputation's contrasts less their value, their covariances, and the complete-data `df`.
contrast_parts <- function(pooled, hypothesis) {
  used <- which(colSums(hypothesis$weights != 0) > 0)
  weights <- hypothesis$weights[, used, drop = FALSE]
  parts <- coefficient_parts(pooled, used)
  parts$estimates <- weights %*% parts$estimates - hypothesis$value
  if (!identical(weights, diag(length(used)))) {
    one <- function(k) weights %*% tcrossprod(matrix(parts$covariances[, k], length(used)), weights)
    parts$covariances <- vapply(seq_len(pooled$m), one, numeric(nrow(weights)^2))
  }
  parts
}

# The same for the coefficients in some `places`.
coefficient_parts <- function(pooled, places) {
  cells <- outer(places, nrow(pooled$estimates) * (places - 1), "+")
  list(
    estimates = pooled$estimates[places, , drop = FALSE],
    covariances = pooled$covariances[c(cells), , drop = FALSE],
    df = min(pooled$pooled$dfcom[places])
  )
}

# `NULL` where the covariance is singular or unknown.
wald_test <- function(parts) {
  if (!anyNA(parts$covariances)) {
    count <- nrow(parts$estimates)
    from_rust(.Call(wrap__test_wald, parts$estimates, parts$covariances, count, parts$df))
  }
}

#' @rdname pool_test
#' @export
anova.lacuna_mipo <- function(object, ..., method = NULL) {
  models <- lapply(list(object, ...), as_pooled)
  if (length(models) > 1) {
    compare <- function(small, large) pool_test(large, small, method = method)
    return(as_figures(bind_tables(Map(compare, models[-length(models)], models[-1]))))
  }
  check_choice(method %||% "wald", c("wald", "D1"), "method")
  tests <- lapply(type_two_hypotheses(models[[1]]), test_hypothesis, pooled = models[[1]], "D1")
  as_figures(bind_tables(tests))
}

#' @rdname pool_test
#' @export
anova.lacuna_mira <- anova.lacuna_mipo
