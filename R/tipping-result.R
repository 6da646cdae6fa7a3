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
  table <- vctrs::new_data_frame(frame_columns(x))[setdiff(
    names(x),
    c("statistic", "df", "significant")
  )]
  table$p.value <- format(p_words(table$p.value), justify = "right")
  table <- if (plane && nrow(tipping)) tipping else table
  print_rounded(table[thin_out(seq_len(nrow(table)), most), , drop = FALSE], 3)
  writeLines(as.character(showing(most, nrow(table), "rows")))
  invisible(x)
}

#' @export
plot.lacuna_tipping <- function(x, ...) {
  check_unused(...)
  about <- attr(x, "about")
  data <- new_table(
    !!!x[c("estimate", "conf.low", "conf.high", "p.value")],
    first = x[[1]],
    second = x[[2]]
  )
  if (length(about$deltas) == 2) {
    return(tipping_map(data, about))
  }
  what <- paste0(about$term, ", with its ", percent_labels(about$level), " interval")
  caption <- if (nrow(attr(x, "tipping"))) "An upright line marks where the conclusion changes."
  new_plot(
    data,
    ggplot2::aes(.data$first, .data$estimate),
    x = about$deltas,
    y = what,
    caption = caption
  ) +
    ggplot2::geom_ribbon(
      ggplot2::aes(ymin = .data$conf.low, ymax = .data$conf.high),
      fill = inks[["pale"]]
    ) +
    ggplot2::geom_hline(yintercept = about$null, colour = inks[["grey"]], linetype = 2) +
    ggplot2::geom_line(colour = inks[["blue"]]) +
    ggplot2::geom_vline(xintercept = attr(x, "tipping")[[1]], colour = inks[["red"]])
}

tipping_map <- function(data, about) {
  some <- function(all) all[seq(1, length(all), by = ceiling(length(all) / 11))]
  alpha <- signif(1 - about$level, 6)
  cuts <- unique(c(0, alpha * c(0.02, 0.2, 1), pmin(alpha * c(2, 5), 1), 1))
  data$band <- cut(data$p.value, cuts, paste("up to", cuts[-1]), include.lowest = TRUE)
  fills <- c(
    "#004A75",
    inks[["blue"]],
    "#7DB8DB",
    "#F7D9C2",
    "#EBA173",
    inks[["red"]]
  )[seq_along(cuts[-1])]
  mapping <- ggplot2::aes(
    factor(signif(.data$first, 4)),
    factor(signif(.data$second, 4)),
    fill = .data$band
  )
  new_plot(
    data,
    mapping,
    x = about$deltas[1],
    y = about$deltas[2],
    fill = paste("p-value of", about$term)
  ) +
    ggplot2::geom_tile(colour = "white") +
    ggplot2::scale_fill_manual(values = rlang::set_names(fills, levels(data$band))) +
    ggplot2::guides(fill = ggplot2::guide_legend(byrow = TRUE)) +
    ggplot2::scale_x_discrete(breaks = some) +
    ggplot2::scale_y_discrete(breaks = some)
}
