#' How much is missing, and in what patterns
#'
#' `missing_summary()` counts the gaps. `missing_patterns()` shows which go together. Both count
#' as missing what [impute()] does: `NA`, blank text, and haven's missing-value codes.
#'
#' @param data A data frame or a matrix.
#' @param by What to give a row or a cell for.
#' @returns `missing_summary()` gives a data frame:
#' * By `"column"`: its `observed` and `missing` cells, the `share` missing, and the number of
#'   `categories` or the observed `min` and `max`; `range` has either as text. It also prints how
#'   many rows have how many gaps.
#' * By `"row"`: its `missing` cells and their `share`.
#' * By `"cell"`: a missingness indicator for each column, named as in `age_missing`.
#'
#' `missing_patterns()` gives a list, which [as.data.frame()] turns into one table:
#' * `patterns`, from the commonest: their `rows`, `share` and `gaps`, and whether each is
#'   `monotone`, so that every column after a missing one in `order` is missing too.
#' * `missing`: a logical matrix with a row for each pattern.
#' * `order`: the columns from the most to the least observed.
#' * `monotone`: whether every pattern is. Then one pass imputes the data.
#' * `nested`: each pair in which wherever `column` is missing, `within` is too.
#' * `coverage`: for each pair of columns, the share of rows that hold both.
#' @seealso [plots], [missing_predictors()], [little_test()]
#' @examples
#' missing_summary(airquality)
#' patterns <- missing_patterns(airquality)
#' patterns
#' plot(patterns)
#' @export
missing_summary <- function(data, by = "column") {
  columns <- named_columns(check_data(data))
  gaps <- lapply(columns, missing_rows)
  rows <- NROW(data)
  if (check_choice(by, c("column", "row", "cell")) == "cell") {
    indicators <- lapply(gaps, function(x) replace(logical(rows), x, TRUE))
    return(plain_frame(rlang::set_names(indicators, paste0(names(columns), "_missing"))))
  }
  in_row <- tabulate(unlist(gaps, use.names = FALSE), rows)
  if (by == "row") {
    table <- new_table(row = seq_len(rows), missing = in_row, share = in_row / length(columns))
    return(structure(table, class = c("lacuna_row_summary", "data.frame")))
  }
  counts <- unname(lengths(gaps))
  table <- new_table(
    column = names(columns),
    observed = rows - counts,
    missing = counts,
    share = counts / rows,
    !!!bind_tables(Map(observed_range, columns, gaps))
  )
  structure(table, rows = tabulate(in_row + 1L), class = c("lacuna_summary", "data.frame"))
}

observed_range <- function(column, gaps) {
  range <- new_table(categories = NA_integer_, min = NA_real_, max = NA_real_, range = "")
  kind <- if (length(gaps) < NROW(column)) column_kind(column) else "other"
  if (kind == "number") {
    seen <- column_summaries(list(as.double(blank_out(bare(column), gaps))))
    range[c("min", "max")] <- ends <- list(seen$least, seen$greatest)
    range$range <- paste(vapply(ends, value_words, "", column), collapse = " to ")
  } else if (kind %in% c("factor", "text", "logical")) {
    labels <- learn_codec(column, gaps)$labels
    range[c("categories", "range")] <- list(length(labels), some_of(encodeString(labels), 4))
  }
  range
}

#' @export
print.lacuna_summary <- function(x, most = 30, ...) {
  counts <- attr(x, "rows")
  if (is.null(counts) || !all(c("column", "missing", "share", "range") %in% names(x))) {
    return(NextMethod())
  }
  shown <- if (nrow(x) > most) x[utils::head(order(-x$missing), most), ] else x
  cells <- list(
    column = shown$column,
    missing = count_of(shown$missing),
    share = percent(shown$share),
    observed = shown$range
  )
  some <- which(counts[-1] > 0)
  by_row <- sprintf("%s with %d", count_of(counts[some + 1]), some)
  writeLines(c(
    table_lines(cells, right = c("missing", "share")),
    if (nrow(x) > most) paste("and", plural(nrow(x) - most, "column"), "with no more gaps"),
    "",
    strwrap(
      paste(
        complete_words(counts[1], sum(counts)),
        if (length(some)) paste0("By gaps: ", some_of(by_row), ".")
      ),
      cli::console_width()
    )
  ))
  invisible(x)
}

complete_words <- function(complete, rows) {
  sprintf(
    "Complete rows: %s of %s (%s).",
    count_of(complete),
    count_of(rows),
    percent(complete / rows)
  )
}
