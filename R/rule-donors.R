#' Impute with donors' values
#'
#' Each of these gives a gap a value that was observed in a similar row. They take
#' columns of any type.
#'
#' `by_pmm()` is predictive mean matching, the default for numbers, dates and
#' times. An ordered factor is matched on its predicted level, and other
#' categories on all their predicted probabilities.
#'
#' `by_hot_deck()` uses no model. Categorical predictors form classes, and a donor
#' comes from the recipient's own; if that has none, from one that differs in the
#' fewest. Numeric predictors pick the nearest donors within the class, in SDs.
#' Donors are resampled first, by the approximate Bayesian bootstrap. Name a few
#' predictors: with many, classes are small and the nearest donor is far.
#'
#' `by_tree()` grows a classification or regression tree on a bootstrap sample,
#' and takes a donor from the recipient's leaf. `by_forest()` does so in one of
#' several trees that choose their splits among random predictors. Both find
#' interactions and curves unasked, and both flatten straight lines somewhat.
#'
#' @inheritParams by_normal
#' @param donors About how many donors a recipient chooses among. All that tie
#'   are eligible. In matching with thousands of donors, so are all whose
#'   predictions agree to a two-hundredth of an SD. In the hot deck, so are up to five
#'   times as many that lie within 0.15 SDs. Matching takes more where the donors' own
#'   predictors are often missing.
#' @param classic Use classic type 1 matching instead: one of exactly `donors`
#'   nearest, chosen evenly. Its intervals are too short where donors are
#'   sparse, and too long where they tie.
#' @param together Whether the columns on the left come from one donor, who must
#'   have them all. A row that has some of them is matched on those too.
#' @param leaf The fewest donors in a leaf, counting repeats in the bootstrap sample.
#' @param trees The number of trees.
#' @param tried How many predictors each split chooses among, counting each
#'   category as one. By default a third of them, and at least two.
#' @inherit rules return seealso
#' @examples
#' impute(airquality, by_pmm(Ozone ~ ., donors = 5), by_forest(Solar.R ~ .), seed = 1)
#' impute(airquality, by_tree(c(Ozone, Solar.R) ~ .), m = 5, seed = 1)
#'
#' # Both from one day of the same month, with much the same temperature.
#' impute(airquality, by_hot_deck(c(Ozone, Solar.R) ~ factor(Month) + Temp), seed = 1)
#' @export
by_pmm <- function(
  formula,
  ...,
  when = NULL,
  otherwise = NULL,
  lower = NULL,
  upper = NULL,
  donors = 10,
  classic = FALSE,
  prior = 1,
  delta = NULL,
  delta_as = "shift"
) {
  check_unused(...)
  method_rule(
    "pmm",
    donors = check_whole(donors, 1),
    classic = check_flag(classic),
    prior = check_prior(prior)
  )
}

#' @rdname by_pmm
#' @export
by_hot_deck <- function(
  formula,
  ...,
  when = NULL,
  otherwise = NULL,
  lower = NULL,
  upper = NULL,
  donors = 2,
  together = TRUE
) {
  check_unused(...)
  method_rule("hot_deck", donors = check_whole(donors, 1), together = check_flag(together))
}

#' @rdname by_pmm
#' @export
by_tree <- function(
  formula,
  ...,
  when = NULL,
  otherwise = NULL,
  lower = NULL,
  upper = NULL,
  leaf = 5
) {
  check_unused(...)
  method_rule("tree", trees = 1L, leaf = check_whole(leaf, 1), tried = .Machine$integer.max)
}

#' @rdname by_pmm
#' @export
by_forest <- function(
  formula,
  ...,
  when = NULL,
  otherwise = NULL,
  lower = NULL,
  upper = NULL,
  leaf = 5,
  trees = 10,
  tried = NULL
) {
  check_unused(...)
  method_rule(
    "forest",
    trees = check_whole(trees, 1),
    leaf = check_whole(leaf, 1),
    tried = if (!is.null(tried)) check_whole(tried, 1)
  )
}
