#' @export
print.lacuna_mids <- function(x, ...) {
  varying <- lengths(varying_rows(x))
  filled <- cell_counts(x) - varying
  writeLines(c(
    sprintf(
      "%s of %s and %s",
      plural(x$m, "imputation"),
      plural(nrow(x$data), "row"),
      plural(ncol(x$data), "column")
    ),
    if (is.na(x$seed)) {
      "Imputed elsewhere"
    } else {
      swept <- any(filled > 0) || isTRUE(x$modified)
      sweeps <- if (swept) sweep_words(x$iteration, x$one_pass) else "No gaps to fill"
      sprintf("%s; seed %d", sweeps, x$seed)
    },
    if (isTRUE(x$modified)) "Modified since",
    if (any(filled > 0)) c("", filled_lines(x, filled)),
    if (any(varying > 0)) c("", varying_lines(names(x$imp)[varying > 0])),
    if (NROW(x$deltas)) c("", delta_lines(x$deltas)),
    if (NROW(x$codes)) c("", code_lines(x$codes)),
    if (nrow(x$events)) c("", event_lines(x$events))
  ))
  invisible(x)
}

#' @export
summary.lacuna_mids <- function(object, ...) print(object)

sweep_words <- function(sweeps, one_pass) {
  if (one_pass) "One pass, as iterating would add nothing" else plural(sweeps, "iteration")
}

filled_lines <- function(x, filled, most = 25) {
  shown <- utils::head(which(filled > 0), most)
  lines <- table_lines(
    list(
      column = names(filled)[shown],
      gaps = count_of(filled[shown]),
      share = percent(filled[shown] / nrow(x$data)),
      method = method_words(x$method[shown])
    ),
    right = c("gaps", "share")
  )
  c(lines, and_more(sum(filled > 0) - most, "column"))
}

varying_lines <- function(columns) {
  line <- sprintf("Observed rows differ between imputations too, in %s.", some_of(columns))
  strwrap(line, cli::console_width())
}

delta_lines <- function(deltas) {
  cells <- list(
    column = deltas$column,
    `mean delta` = cell_words(deltas$delta, 3),
    `imputed against observed` = cell_words(deltas$marginal, 3),
    as = deltas$scale
  )
  table_lines(cells, right = names(cells)[2:3])
}

code_lines <- function(codes) {
  table_lines(
    list(
      column = codes$column,
      code = ifelse(is.na(codes$label), codes$code, sprintf("%s (%s)", codes$code, codes$label)),
      cells = count_of(codes$cells),
      `counted as` = ifelse(codes$kept, "missing, and kept so", "gaps")
    ),
    right = "cells"
  )
}

event_lines <- function(events) {
  line <- sprintf(
    "%s, for %s. See events().",
    plural(nrow(events), "event"),
    some_of(unique(events$column))
  )
  strwrap(line, cli::console_width())
}
