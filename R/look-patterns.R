#' @rdname missing_summary
#' @export
missing_patterns <- function(data) {
  gaps <- lapply(named_columns(check_data(data)), missing_rows)
  found <- count_patterns(gaps, NROW(data))
  missing <- found$missing
  order <- order(lengths(gaps))
  both <- crossprod(missing * found$rows, missing)
  nested <- which(both == diag(both) & diag(both) > 0 & row(both) != col(both), arr.ind = TRUE)
  returns <- missing[, order[-length(order)], drop = FALSE] & !missing[, order[-1], drop = FALSE]
  patterns <- new_table(
    rows = found$rows,
    share = found$rows / NROW(data),
    gaps = as.integer(rowSums(missing)),
    monotone = rowSums(returns) == 0
  )
  result <- list(
    patterns = patterns,
    missing = missing,
    order = names(gaps)[order],
    monotone = all(patterns$monotone),
    nested = new_table(column = names(gaps)[nested[, 1]], within = names(gaps)[nested[, 2]]),
    coverage = (NROW(data) - outer(diag(both), diag(both), "+") + both) / NROW(data)
  )
  structure(result, class = "lacuna_patterns")
}

# A row's pattern is the bits of a few integers.
count_patterns <- function(gaps, rows) {
  word <- (seq_along(gaps) - 1L) %/% 30L + 1L
  bit <- as.integer(2^((seq_along(gaps) - 1L) %% 30L))
  key <- function(own) {
    key <- integer(rows)
    for (j in own) {
      key[gaps[[j]]] <- key[gaps[[j]]] + bit[j]
    }
    key
  }
  counts <- vctrs::vec_count(
    plain_frame(lapply(split(seq_along(gaps), word), key)),
    sort = "location"
  )
  counts <- vctrs::vec_slice(counts, order(-counts$count))
  missing <- Map(function(word, bit) bitwAnd(counts$key[[word]], bit) > 0, word, bit)
  list(
    rows = counts$count,
    missing = matrix(unlist(missing), ncol = length(gaps), dimnames = list(NULL, names(gaps)))
  )
}

#' @export
as.data.frame.lacuna_patterns <- function(x, ...) {
  indicators <- lapply(seq_len(ncol(x$missing)), function(j) unname(x$missing[, j]))
  new_table(!!!x$patterns, !!!rlang::set_names(indicators, paste0(colnames(x$missing), "_missing")))
}

#' @export
print.lacuna_patterns <- function(x, most = 10, ...) {
  patterns <- x$patterns
  shown <- seq_len(min(most, nrow(patterns)))
  lacking <- vapply(
    shown,
    function(k) some_of(encodeString(colnames(x$missing)[x$missing[k, ]]), 8),
    ""
  )
  cells <- list(
    rows = count_of(patterns$rows[shown]),
    share = percent(patterns$share[shown]),
    monotone = ifelse(patterns$monotone[shown], "yes", "no"),
    missing = ifelse(nzchar(lacking), lacking, "nothing")
  )
  writeLines(c(
    table_lines(cells, right = c("rows", "share")),
    and_more(nrow(patterns) - most, "pattern"),
    "",
    strwrap(pattern_words(x), cli::console_width(), exdent = 2)
  ))
  invisible(x)
}

pattern_words <- function(x) {
  apart <- replace(x$coverage, !upper.tri(x$coverage), NA)
  least <- colnames(apart)[arrayInd(which.min(apart), dim(apart))]
  c(
    if (x$monotone) {
      sprintf("The gaps are monotone in the order %s.", some_of(x$order, 10))
    } else {
      sprintf(
        "The gaps are not monotone, though %s of rows are.",
        percent(sum(x$patterns$share[x$patterns$monotone]))
      )
    },
    if (nrow(x$nested) && !x$monotone) {
      sprintf("Nested gaps: %s.", some_of(paste(x$nested$column, "within", x$nested$within), 4))
    },
    if (length(least) && min(apart, na.rm = TRUE) < 1) {
      sprintf(
        "The least covered pair is %s and %s, in %s of rows.",
        least[1],
        least[2],
        percent(min(apart, na.rm = TRUE))
      )
    }
  )
}
