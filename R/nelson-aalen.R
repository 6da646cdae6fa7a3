#' The cumulative hazard at each row's own time
#'
#' The Nelson-Aalen estimate. With the status, it is the predictor that plain chained equations
#' need for a covariate of a Cox model (White and Royston 2009). That is an approximation, which
#' attenuates large hazard ratios; [analysis_model()] does not.
#'
#' @param time The time of the event or of censoring.
#' @param status Whether it was an event: `TRUE`, or the higher of two values.
#' @returns A number for each row. Rows with a gap are left out of the estimate, and get `NA` if the
#'   gap is in `time`.
#' @references White IR, Royston P (2009). Imputing missing covariate values for the Cox model.
#'   *Statistics in Medicine* 28, 1982-1998.
#' @examplesIf rlang::is_installed("survival")
#' impute(survival::lung, leave(inst), derive(hazard = nelson_aalen(time, status)), seed = 1)
#' @export
nelson_aalen <- function(time, status) {
  if (column_kind(time) != "number" || length(time) != length(status)) {
    refuse("argument", "{.arg time} must be numbers, with a {.arg status} for each.")
  }
  time <- column_numbers(time)
  status <- column_numbers(status)
  known <- !is.na(time + status)
  times <- sort(unique(time[known]))
  count <- function(rows) tabulate(match(time[rows], times), length(times))
  events <- count(known & status == event_code(status, "status"))
  c(0, cumsum(events / rev(cumsum(rev(count(known))))))[findInterval(time, times) + 1]
}

# The code of an event among those of a status, as `Surv()` reads them.
event_code <- function(codes, name) {
  codes <- unique(codes[!is.na(codes)])
  if (length(codes) > 2) {
    refuse(
      "columns",
      c(
        "{.var {name}} has {length(codes)} values, and a status has two.",
        i = "Say which is the event, as in {.code {as_code(name)} == 1}."
      ),
      columns = name
    )
  }
  if (identical(codes, 0)) 1 else max(codes, -Inf)
}
