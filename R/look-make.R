#' Delete values, for teaching and simulation
#'
#' Each chosen column loses the share `rate` of its observed values, to the nearest cell. Which
#' ones follows a logistic model:
#'
#' * `"mcar"`, completely at random: all are equally likely.
#' * `"mar"`, at random: the log odds rise with the columns in `by`, which stay as they are.
#' * `"mnar"`, not at random: they rise with the value itself.
#'
#' @inheritParams missing_summary
#' @param ... Columns, picked as [tidyselect][tidyselect::language] does. By default all, but for
#'   those in `by`.
#' @param rate The share to delete: one number, or one for each column.
#' @param mechanism `"mcar"`, `"mar"` or `"mnar"`. By default the first, or the second with `by`.
#' @param by For `"mar"`, complete columns, as in `~ age + sex`, whose standard scores are added
#'   up. Categories count by their order. By default, the first complete column that is not chosen.
#' @param strength The rise in log odds for each SD. If negative, low values go missing.
#' @inheritParams impute
#' @returns `data`, with `NA` in the deleted cells.
#' @seealso [compare_approaches()]
#' @examples
#' cars <- make_missing(mtcars, mpg, hp, rate = 0.25, by = ~wt, seed = 1)
#' missing_predictors(cars)
#' @export
make_missing <- function(
  data,
  ...,
  rate = 0.2,
  mechanism = NULL,
  by = NULL,
  strength = 1,
  seed = NULL
) {
  data <- check_data(data)
  columns <- frame_columns(data)
  chosen <- picked_or_all(rlang::enquos(...), data)
  drivers <- match(group_names(rlang::enquo(by), data, "by"), working_names(data))
  mechanism <- check_mechanism(mechanism, drivers, strength)
  if (mechanism == "mar") {
    drivers <- check_drivers(drivers, if (...length()) chosen, data)
    chosen <- setdiff(chosen, drivers)
  }
  check_deletion(rate, named_columns(data)[chosen])
  shared <- if (mechanism == "mar") {
    standard_score(Reduce(`+`, lapply(columns[drivers], column_score)))
  }
  delete <- function(column, rate) {
    score <- switch(mechanism, mcar = 0, mar = shared, mnar = column_score(column))
    risk <- replace(strength * score + stats::rlogis(nrow(data)), missing_rows(column), NA)
    ranked <- order(risk, decreasing = TRUE, na.last = NA)
    fill_cells(column, utils::head(ranked, round(rate * length(ranked))), NA)
  }
  columns[chosen] <- with_own_seed(seed, Map(delete, columns[chosen], rate))
  rebuild_frame(columns, data)
}

column_score <- function(column) standard_score(column_numbers(column))

check_mechanism <- function(mechanism, drivers, strength) {
  if (!is_number(strength) || is.infinite(strength)) {
    refuse("argument", "{.arg strength} must be one number.")
  }
  mechanism <- mechanism %||% if (length(drivers)) "mar" else "mcar"
  mechanism <- if (is.character(mechanism)) tolower(mechanism)
  if (check_choice(mechanism, c("mcar", "mar", "mnar")) != "mar" && length(drivers)) {
    refuse("argument", "{.arg by} is for {.code mechanism = \"mar\"}. Remove one of them.")
  }
  mechanism
}

check_drivers <- function(drivers, chosen, data) {
  names <- working_names(data)
  fit <- function(j) {
    score <- column_score(data[[j]])
    all(is.finite(score)) && any(score != 0) && !j %in% chosen
  }
  default <- function(j) fit(j) && !is_named_like_id(names[j])
  drivers <- if (length(drivers)) drivers else Find(default, seq_along(data))
  unfit <- Filter(Negate(fit), drivers)
  if (length(unfit) || length(drivers) == 0) {
    refuse(
      "argument",
      c(
        "{.arg by} must name complete columns that vary and lose no values themselves.",
        x = if (length(unfit)) "{.var {names[unfit]}} {?is/are} not such."
      )
    )
  }
  drivers
}

check_deletion <- function(rate, columns) {
  if (
    !is.numeric(rate) ||
      !length(rate) %in% c(1, length(columns)) ||
      !isTRUE(all(rate >= 0 & rate <= 1))
  ) {
    refuse("argument", "{.arg rate} must be a share from 0 to 1, or one for each column.")
  }
  odd <- names(columns)[!vapply(columns, is_flat, NA)]
  if (length(odd)) {
    refuse("argument", "{.var {odd}} must be a plain column to lose values. Pick the others.")
  }
}
