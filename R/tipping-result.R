new_tipping <- function(points, results, study, null, level) {
  across <- function(part) do.call(rbind, lapply(results, `[[`, part))
  pooled <- pool_terms(across("estimates"), across("variances"), across("df"))
  tests <- t_tests(pooled$estimate - null, pooled$total, pooled$df, level)
  shown <- c("estimate", "conf.low", "conf.high")
  tests[shown] <- tests[shown] + null
  marginal <- across("marginal")
  marginal <- lapply(
    rlang::set_names(seq_len(ncol(marginal)), sprintf("marginal.%s", colnames(marginal))),
    function(j) unname(marginal[, j])
  )
  table <- new_table(!!!points, !!!tests, significant = tests$p.value < 1 - level, !!!marginal)
  structure(
    table,
    tipping = crossings(table, names(points), null),
    about = list(term = study$term, null = null, level = level, deltas = names(points)),
    class = c("lacuna_tipping", "data.frame")
  )
}

# Where an end of the interval passes `null`, along the first delta.
crossings <- function(table, deltas, null) {
  along <- function(part, end) {
    distance <- part[[end]] - null
    k <- which(diff(distance > 0) != 0)
    found <- part[k, deltas, drop = FALSE]
    found[[1]] <- part[[1]][k] + diff(part[[1]])[k] * distance[k] / (distance[k] - distance[k + 1])
    found
  }
  lines <- split(table, if (length(deltas) == 2) table[[2]] else 1)
  found <- bind_tables(c(lapply(lines, along, "conf.low"), lapply(lines, along, "conf.high")))
  `row.names<-`(found[do.call(order, unname(rev(found))), , drop = FALSE], NULL)
}

#' @export
print.lacuna_tipping <- function(x, most = 25, ...) {
  about <- attr(x, "about")
  if (is.null(about) || !all(c(about$deltas, "estimate", "p.value", "significant") %in% names(x))) {
    return(NextMethod())
  }
  tipping <- attr(x, "tipping")
  plane <- length(about$deltas) == 2
  verdict <- if (nrow(tipping) == 0) {
    "The conclusion does not change along the grid."
  } else if (plane) {
    "The conclusion changes at:"
  } else {
    sprintf(
      "The conclusion changes at %s = %s.",
      about$deltas,
      listed(significant(tipping[[1]], 3))
    )
  }
  test <- sprintf(
    "%s differs from %s at the %s level in %s of %s.",
    about$term,
    format(about$null),
    percent_labels(1 - about$level),
    count_of(sum(x$significant)),
    plural(nrow(x), "point")
  )
  writeLines(c(strwrap(paste(test, verdict), cli::console_width()), ""))
  table <- plain_table(x)[setdiff(
    names(x),
    c("statistic", "df", "significant")
  )]
  table$p.value <- format(p_words(table$p.value), justify = "right")
  table <- if (plane && nrow(tipping)) tipping else table
  print_rounded(table[thin_out(seq_len(nrow(table)), most), , drop = FALSE], 3)
  writeLines(as.character(showing(most, nrow(table), "rows")))
  invisible(x)
}
