#' @rdname plots
#' @export
plot.lacuna_comparison <- function(x, type = NULL, against = NULL, most = 12, ...) {
  check_unused(...)
  views <- Filter(function(view) view$name %in% x$column, attr(x, "views"))
  numbers <- vapply(views, function(view) is.null(view$labels), NA)
  given <- attr(x, "given")
  against <- group_names(rlang::enquo(against), attr(x, "source")$x$data, "against")
  usual <- if (given == "propensity" || length(against)) "scatter" else "density"
  type <- check_choice(
    type %||% if (any(numbers)) usual else "bar",
    c("density", "ecdf", "box", "bar", "scatter")
  )
  views <- views[numbers != (type == "bar")]
  if (length(views) == 0) {
    wanted <- if (type == "bar") "categories" else "numbers"
    refuse(
      "argument",
      "No compared column holds {wanted}. Choose another {.arg type}."
    )
  }
  fifths <- given == "propensity"
  # A column's curves then take five panels.
  each <- if (fifths && type %in% c("density", "ecdf")) 5 else 1
  shown <- with_most_gaps(views, ceiling(check_whole(most, 1) / each))
  table <- plain_table(x)[x$column %in% variable_names(shown), ]
  caption <- c(
    showing(length(shown), length(views), "columns, those with the most gaps"),
    if (type != "bar" && !all(numbers)) "Categories are in the bar plot."
  )
  what <- if (given == "residual") "Residual" else "Value"
  plot <- switch(
    type,
    bar = bar_plot(table, most),
    box = if (fifths) fifth_boxes(table) else box_plot(shown, what),
    scatter = scatter_plot(shown, what, against, attr(x, "source")),
    if (fifths) fifth_curves(shown, type) else curve_plot(shown, what, type)
  )
  plot +
    ggplot2::labs(
      caption = if (length(caption)) paste(caption, collapse = " "),
      colour = NULL,
      fill = NULL
    )
}

value_scale <- function() {
  ggplot2::scale_colour_manual(
    values = value_inks,
    breaks = names(value_inks),
    aesthetics = c("colour", "fill")
  )
}

# `make` gives a table for one set of values: the observed, and those of each of a few imputations.
by_imputation <- function(views, most, make) {
  labels <- as_labels(variable_names(views))
  one <- function(view, panel) {
    view <- thin_view(view, 5000)
    sets <- c(list(view$seen), asplit(view$drawn, 2)[seq_len(min(most, ncol(view$drawn)))])
    part <- function(values, set) {
      values <- values[!is.na(values)]
      kind <- if (set == 0) "observed" else "imputed"
      if (length(values)) new_table(panel = panel, set = set, values = kind, !!!make(values, view))
    }
    bind_tables(Map(part, sets, seq_along(sets) - 1L))
  }
  bind_tables(Map(one, views, split(labels, seq_along(labels))))
}

# All of a column's densities share one bandwidth, so that they differ only as the values do.
curve_plot <- function(views, what, type, ncol = NULL) {
  density <- function(values, view) {
    all <- c(view$seen, stats::na.omit(view$drawn[, 1]))
    all <- rep_len(all, max(length(all), 2))
    width <- stats::bw.nrd0(all) * (length(all) / max(length(view$gaps), 20))^0.2
    stats::density(values, bw = width, n = 128, cut = 2)[c("x", "y")]
  }
  cumulative <- function(values, view) {
    ranks <- thin_out(seq_along(values), 200)
    list(x = sort(values)[c(1, ranks)], y = c(0, ranks) / length(values))
  }
  data <- by_imputation(views, 10, if (type == "density") density else cumulative)
  line <- if (type == "density") ggplot2::geom_line else ggplot2::geom_step
  mapping <- ggplot2::aes(.data$x, .data$y, group = .data$set, colour = .data$values)
  new_plot(data, mapping, x = what, y = if (type == "density") "Density" else "Cumulative share") +
    line(data = data[data$set > 0, ], linewidth = 0.3) +
    line(data = data[data$set == 0, ], linewidth = 0.9) +
    ggplot2::scale_x_continuous(breaks = few_breaks) +
    value_scale() +
    panels(ncol = ncol)
}

fifth_curves <- function(views, type) {
  parts <- unlist(lapply(views, view_fifths), recursive = FALSE)
  named <- function(view) replace(view, "name", paste0(view$name, ", fifth ", view$fifth))
  curve_plot(lapply(parts, named), "Value, by fifth of the propensity to be missing", type, 5)
}

box_plot <- function(views, what) {
  five <- function(values, view) {
    as.list(rlang::set_names(stats::fivenum(values), c("min", "q1", "median", "q3", "max")))
  }
  data <- by_imputation(views, 5, five)
  boxes(data, data$set, "Imputation", what)
}

# A fifth has few gaps, so one box holds all their imputations.
fifth_boxes <- function(table) {
  data <- table[table$values != "completed" & !is.na(table$median), ]
  data$panel <- as_labels(data$column)
  data$values <- factor(data$values, names(value_inks))
  boxes(data, data$fifth, "Fifth of the propensity to be missing", "Value")
}

boxes <- function(data, places, along, what) {
  data$place <- factor(places)
  mapping <- ggplot2::aes(
    .data$place,
    ymin = .data$min,
    lower = .data$q1,
    middle = .data$median,
    upper = .data$q3,
    ymax = .data$max,
    colour = .data$values
  )
  new_plot(data, mapping, x = paste0(along, "; whiskers show the range"), y = what) +
    ggplot2::geom_boxplot(stat = "identity", width = 0.6) +
    value_scale() +
    panels("free_y")
}

# Each column's ten commonest levels.
bar_plot <- function(table, most) {
  table <- table[is.finite(table$share), ]
  size <- stats::ave(table$share, paste(match(table$column, table$column), table$level))
  data <- table[stats::ave(-size, table$column, FUN = function(x) match(x, sort(x))) <= 30, ]
  data$panel <- as_labels(data$column)
  data$values <- factor(data$values, rev(names(value_inks)))
  bars <- if (is.null(data$fifth)) level_bars(data) else fifth_bars(data, most)
  bars +
    ggplot2::geom_col(position = "dodge", width = 0.75, orientation = "y") +
    ggplot2::scale_x_continuous(labels = percent_labels, breaks = few_breaks) +
    value_scale() +
    panels()
}

# Columns may share a level's name and not its place.
level_bars <- function(data) {
  data$place <- as_labels(paste(data$panel, data$level), width = 1e6)
  labels <- rlang::set_names(as.character(as_labels(data$level, width = 20)), data$place)
  new_plot(
    data,
    ggplot2::aes(.data$share, .data$place, fill = .data$values),
    x = "Share",
    y = NULL
  ) +
    ggplot2::scale_y_discrete(limits = rev, labels = labels)
}

fifth_bars <- function(data, most) {
  data$panel <- as_labels(paste0(data$panel, ": ", data$level))
  left_out <- showing(most, nlevels(data$panel), "categories")
  data <- data[data$values != "completed" & as.integer(data$panel) <= most, ]
  mapping <- ggplot2::aes(.data$share, factor(.data$fifth), fill = .data$values)
  new_plot(
    data,
    mapping,
    x = "Share",
    y = "Fifth of the propensity to be missing",
    subtitle = left_out
  ) +
    ggplot2::scale_y_discrete(limits = rev)
}

scatter_plot <- function(views, what, against, source) {
  by_risk <- length(against) == 0 && !is.null(views[[1]]$risk)
  other <- if (!by_risk) scatter_partner(views[[1]], against, source)
  views <- Filter(function(view) !identical(view$name, other$name) || length(views) == 1, views)
  labels <- as_labels(variable_names(views))
  points <- function(view, panel) {
    view <- thin_view(view, max(4000 %/% length(views), 300))
    x <- if (by_risk) c(view$seen_risk, view$risk) else other$values[c(view$seen_rows, view$gaps)]
    kinds <- rep(c("observed", "imputed"), c(length(view$seen), length(view$gaps)))
    new_table(panel = panel, x = x, y = c(view$seen, view$drawn[, 1]), values = kinds)
  }
  data <- stats::na.omit(bind_tables(Map(points, views, split(labels, seq_along(labels)))))
  mapping <- ggplot2::aes(.data$x, .data$y, colour = .data$values)
  dots <- function(kind) {
    own <- data[data$values == kind, ]
    many <- nrow(own) > 300
    ggplot2::geom_point(data = own, size = if (many) 0.6 else 1.3, alpha = if (many) 0.35 else 0.8)
  }
  new_plot(
    data,
    mapping,
    x = other$name %||% "Propensity to be missing",
    y = paste(what, "in imputation 1")
  ) +
    dots("observed") +
    dots("imputed") +
    ggplot2::geom_line(data = smoothed(data), linewidth = 0.8) +
    ggplot2::scale_x_continuous(breaks = few_breaks) +
    value_scale() +
    panels()
}

smoothed <- function(data) {
  line <- function(part) {
    if (length(unique(part$x)) >= 30) {
      new_table(!!!part[1, c("panel", "values")], !!!stats::lowess(part$x, part$y, iter = 0))
    }
  }
  bind_tables(c(list(data[0, ]), lapply(split(data, data[c("panel", "values")]), line)))
}

# The name of the column on the horizontal axis, and its values in the first imputation.
scatter_partner <- function(view, against, source) {
  numbers <- which(vapply(source$columns, column_kind, "") == "number")
  choices <- if (length(against)) {
    match(against[1], names(source$columns))
  } else {
    setdiff(numbers, view$number)
  }
  if (length(choices) == 0 || !all(choices %in% numbers)) {
    refuse("argument", "A scatter plot needs another column of numbers, in {.arg against}.")
  }
  values <- function(j) {
    column <- source_column(source, j, 1)
    as.double(blank_out(bare(column), missing_rows(column)))
  }
  view <- thin_view(view, 2000)
  others <- lapply(choices, function(j) values(j)[view$seen_rows])
  best <- choices[which.max(abs(pairwise_correlation(list(as.double(view$seen)), others)$r))]
  list(name = names(source$columns)[best], values = values(best))
}
