# Data as variables, for the functions that look at them without imputing.

# Each column with its gaps and its numbers. It refuses what `impute()` would, among those that it
# is to `keep`.
data_variables <- function(data, keep = function(variable) TRUE) {
  columns <- named_columns(data)
  one <- function(column, number, name, cells) {
    column_variable(column, number, name, NULL, cells, integer())
  }
  variables <- Map(one, columns, seq_along(columns), names(columns), find_missing(columns, NULL))
  variables <- Filter(keep, unname(variables))
  check_columns(variables, can_leave = FALSE)
  variables
}

# A variable as named columns of numbers, with an indicator for each category but the first.
numeric_columns <- function(variable) {
  codec <- variable$codec
  labelled <- length(codec$classes) > 2
  if (codec$kind == "matrix") {
    suffixes <- colnames(variable$column) %||% seq_along(variable$numbers)
    return(rlang::set_names(variable$numbers, paste0(variable$name, suffixes)))
  }
  if (!codec$kind %in% c("text", "factor") && !labelled) {
    return(rlang::set_names(variable$numbers, variable$name))
  }
  rlang::set_names(class_indicators(variable, 1), paste0(variable$name, codec$labels)[-1])
}

class_indicators <- function(variable, base) {
  lapply(variable$codec$classes[-base], function(class) as.double(variable$numbers[[1]] == class))
}

# Columns as `numeric_columns()`, without identifiers and lists. Plain, sound numbers go as they
# are.
numeric_table <- function(columns) {
  plain <- vapply(columns, function(x) is.numeric(x) && is.null(attributes(x)), NA)
  parts <- Map(
    function(x, name) `names<-`(list(as.double(x)), name),
    columns[plain],
    names(columns)[plain]
  )
  seen <- column_summaries(lapply(parts, `[[`, 1))
  sound <- seen$count >= 2 & is.finite(seen$spread) & !is_named_like_id(names(parts))
  table <- replace(vector("list", length(columns)), plain, parts)
  plain[plain] <- sound & !anyDuplicated(names(columns))
  if (!all(plain)) {
    own <- function(x) if (!x$unused %in% c("identifier", "type")) numeric_columns(x)
    table[!plain] <- lapply(data_variables(plain_frame(columns[!plain])), own)
  }
  unlist(table, recursive = FALSE) %||% list()
}

# Of the observed values in each of some columns of doubles. `spread` has the divisor n.
column_summaries <- function(columns) {
  parts <- c("count", "least", "greatest", "mean", "spread")
  found <- matrix(from_rust(.Call(wrap__summarise_columns, columns)), length(parts))
  lapply(rlang::set_names(seq_along(parts), parts), function(k) found[k, ])
}

varies <- function(columns) {
  seen <- column_summaries(columns)
  seen$least < seen$greatest
}

standard_score <- function(x) {
  seen <- column_summaries(list(x))
  (x - seen$mean) / if (isTRUE(seen$spread > 0)) seen$spread else 1
}
