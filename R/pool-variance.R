#' What the missing data cost, and whether there are enough imputations
#'
#' `variance_table()` splits each term's variance, as Stata's `vartable` and
#' `dftable` do.
#'
#' `mc_error()` says how much each figure would change with other imputations. It is
#' the jackknife over imputations, and needs at least three.
#'
#' `how_many_imputations()` takes a pilot analysis, of say 20 imputations, and says
#' how many are needed. Von Hippel's two-stage rule, `1 + (FMI / cv)^2 / 2` at the
#' upper limit of the FMI's interval, makes standard errors repeatable. The rule of
#' thumb is 100 times the FMI. [impute_more()] adds the rest.
#'
#' @param object A result of [pool()], or fits that it takes.
#' @param conf.level The coverage of the interval: in `mc_error()` that of the
#'   estimates, and in `how_many_imputations()` that of the FMI.
#' @param exponentiate Give the errors of the ratios, as they are printed.
#' @param cv How much a standard error may vary between sets of imputations, as a
#'   share of itself.
#' @returns A data frame with a row for each `term`. Its figures are exact, and print rounded.
#'
#' `variance_table()` has the variances `within`, `between` and `total`; the relative
#' increase in variance, `rvi`; the share of the total that is due to missing data,
#' `lambda`; the fraction of missing information, `fmi`; the `efficiency` against
#' endless imputations; `df`; and `se.increase`, in percent.
#'
#' `mc_error()` has the Monte Carlo errors of `estimate`, `std.error`, `statistic`,
#' `p.value`, `conf.low` and `conf.high`.
#'
#' `how_many_imputations()` has `fmi`, its upper limit `fmi.high`, and the numbers
#' `two_stage` and `rule_of_thumb`. Take the largest among the terms that matter.
#' @references von Hippel PT (2020). How many imputations do you need? A two-stage
#'   calculation using a quadratic rule. *Sociological Methods and Research* 49, 699-718.
#' @examples
#' imp <- impute(airquality, seed = 1)
#' pooled <- pool(with(imp, lm(Ozone ~ Solar.R + Wind + Temp)))
#' variance_table(pooled)
#' mc_error(pooled)
#' how_many_imputations(pooled)
#' @export
variance_table <- function(object) {
  object <- as_pooled(object)
  each <- object$pooled
  as_figures(new_table(
    term = as.character(each$term),
    within = each$ubar,
    between = each$b,
    total = each$t,
    rvi = each$riv,
    lambda = each$lambda,
    fmi = each$fmi,
    efficiency = 1 / (1 + each$fmi / object$m),
    df = each$df,
    se.increase = 100 * (sqrt(1 + each$riv) - 1)
  ))
}

#' @rdname variance_table
#' @export
mc_error <- function(
  object,
  conf.level = 0.95, # nolint: object_name_linter.
  exponentiate = FALSE
) {
  object <- as_pooled(object)
  if (object$m < 3) {
    refuse(
      "pool",
      c("The jackknife needs three imputations.", i = "Add some with {.fn impute_more}.")
    )
  }
  each <- pool_terms(
    object$estimates,
    term_variances(object$covariances),
    object$pooled$dfcom,
    jackknife = TRUE
  )
  table <- t_tests(each$estimate, each$total, each$df, check_level(conf.level))
  if (check_flag(exponentiate)) {
    table <- exponentiated(table)
    table$std.error <- table$std.error * table$estimate
  }
  errors <- lapply(table[names(table) != "df"], function(values) {
    left_out <- matrix(values, ncol = object$m)
    sqrt(rowSums((left_out - rowMeans(left_out))^2) * (object$m - 1) / object$m)
  })
  as_figures(new_table(term = rownames(object$estimates), !!!errors))
}

#' @rdname variance_table
#' @export
how_many_imputations <- function(
  object,
  cv = 0.05,
  conf.level = 0.95 # nolint: object_name_linter.
) {
  object <- as_pooled(object)
  fmi <- pmax(object$pooled$fmi, 0)
  margin <- stats::qnorm((1 + check_level(conf.level)) / 2) * sqrt(2 / object$m)
  high <- stats::plogis(stats::qlogis(fmi) + margin)
  table <- new_table(
    term = rownames(object$estimates),
    fmi = fmi,
    fmi.high = high,
    two_stage = pmax(ceiling(1 + (high / check_level(cv))^2 / 2), 2),
    rule_of_thumb = pmax(ceiling(100 * fmi), 2)
  )
  structure(table, m = object$m, class = c("lacuna_how_many", "data.frame"))
}

#' @export
print.lacuna_how_many <- function(x, ...) {
  print(as.data.frame(x), digits = 3, row.names = FALSE)
  if (!is.null(attr(x, "m")) && length(x$two_stage)) {
    needed <- max(x$two_stage)
    advice <- if (needed > attr(x, "m")) {
      sprintf("add %d with impute_more()", needed - attr(x, "m"))
    } else {
      sprintf("the %d that there are will do", attr(x, "m"))
    }
    writeLines(c("", sprintf("For all terms, the two-stage rule asks for %d: %s.", needed, advice)))
  }
  invisible(x)
}
