# Plain data frames, without the cost of `data.frame()` or its changes to names.
new_table <- function(...) {
  vctrs::new_data_frame(vctrs::vec_recycle_common(...))
}

plain_frame <- function(columns) {
  vctrs::new_data_frame(columns, n = NROW(columns[[1]]))
}

# A result's columns, without its class and attributes.
plain_table <- function(x) vctrs::new_data_frame(frame_columns(x))

bind_tables <- function(tables) vctrs::vec_rbind(!!!unname(tables))

# Lines of a table of text. The last column wraps to the console's width.
table_lines <- function(columns, right = character()) {
  last <- length(columns)
  pad <- function(text, name) {
    text <- c(name, encodeString(as.character(text)))
    cli::ansi_align(
      text,
      max(cli::ansi_nchar(text, "width")),
      if (name %in% right) "right" else "left"
    )
  }
  leads <- do.call(
    paste,
    c(unname(Map(pad, columns[-last], names(columns)[-last])), "", sep = "  ")
  )
  indent <- cli::ansi_nchar(leads[1], "width")
  wrapped <- strwrap(
    c(names(columns)[last], columns[[last]]),
    max(cli::console_width() - indent, 30),
    simplify = FALSE
  )
  hang <- function(lead, lines) paste0(c(lead, rep(strrep(" ", indent), length(lines) - 1)), lines)
  trimws(unlist(Map(hang, leads, wrapped), use.names = FALSE), "right")
}

# A column as text: counts whole, other numbers rounded, and nothing for `NA`.
cell_words <- function(x, digits = 4) {
  whole <- is.numeric(x) && all(x == round(x) & abs(x) < 1e9, na.rm = TRUE)
  words <- if (whole) {
    count_of(x)
  } else if (is.numeric(x)) {
    significant(x, digits)
  } else {
    as.character(x)
  }
  replace(words, is.na(x), "")
}

print_rounded <- function(table, digits = 4) {
  cells <- c(lapply(table, cell_words, digits), list(` ` = character(nrow(table))))
  writeLines(table_lines(cells, right = names(table)[vapply(table, is.numeric, NA)]))
}
