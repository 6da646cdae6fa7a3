# A result's completed columns, each filled when it is asked for.

# All fits share this, so that saving them saves the imputations once.
column_source <- function(x) {
  parts <- list(x = x, gaps = gap_rows(x), columns = named_columns(x$data))
  source <- list2env(parts, parent = topenv())
  source$source <- source
  source
}

source_frame <- function(source, number) {
  source$read <- TRUE
  completed_frame(source$x, number, source$gaps)
}

source_column <- function(source, j, number) {
  source$read <- TRUE
  fill_cells(source$columns[[j]], source$gaps[[j]], .subset2(source$x$imp[[j]], number))
}

# Columns are filled when they are first used. A fit keeps its environment alive,
# and would otherwise keep a whole data set.
completed_env <- function(source, number, parent, only = NULL) {
  env <- new.env(parent = parent)
  lazily <- function(name, call) do.call(delayedAssign, list(name, call, source, env))
  lazily(".data", call("source_frame", quote(source), number))
  names <- names(source$columns)
  for (j in which(names %in% (only %||% names))) {
    lazily(names[j], call("source_column", quote(source), j, number))
  }
  env
}
