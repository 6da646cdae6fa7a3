#' Exchange imputed data with Stata, SPSS and SAS
#'
#' `write_imputed()` stacks the imputations in a file, and shows the commands that make the other
#' program take it as imputed data. `read_imputed()` reads such a file, or one that the program
#' saved itself. Both need the haven package. The file's extension gives its format.
#'
#' | Program | Written | Imputation in | Also read |
#' |---|---|---|---|
#' | Stata | `.dta`, for `mi import flong` | `mi_m`, from 0 | `mi` data: flong, mlong and wide |
#' | SPSS | `.sav`, `.zsav` | `Imputation_`, from 0 | |
#' | SAS | `.xpt`, version 8 | `_Imputation_`, from 1, as in PROC MI | `.sas7bdat` |
#'
#' The row is in `mi_id`, and its name, if it has one, in `mi_rowname`.
#'
#' @section What the other program sees:
#' * Factors are numbers with value labels, and logicals are 0 and 1. Times are as the clock
#'   showed them in their zone. Labels that are too long for the program are cut.
#' * Stata imputes only numbers, so imputed text is numbers with labels. A column whose observed
#'   rows vary, as after centring, is left unregistered: keep such data in the flong style.
#' * SAS gets unordered factors as text. Its value labels are formats, which the commands define.
#' * SPSS's missing-value codes are `.a` to `.z` in Stata and SAS, and those are plain missing
#'   values in SPSS.
#'
#' @section What comes back:
#' A written file has notes, in the value labels of `mi_id` or for SAS in the column `mi_notes`.
#' From those `read_imputed()` restores the incomplete data and each imputation with their classes,
#' levels, labels, time zones and missing-value codes. Times are good to ten microseconds. A column
#' that was since recoded or relabelled comes as the file has it. Chains, models and dplyr's
#' groups are not written: use [saveRDS()] for those.
#'
#' Other files' columns come as haven gives them. To make factors of labelled codes, use
#' `modify_imputed(imp, haven::as_factor)`. If a file lacks the incomplete data, as PROC MI's does,
#' the gaps are the cells that differ between imputations, unless you give `data`.
#'
#' @param imp A result of [impute()], or of mice, Amelia or mitml.
#' @param file A path. A file that is there is replaced only if `write_imputed()` wrote it.
#' @param ... For haven's reader, such as `encoding`, or SAS's `catalog_file` of value labels.
#' @inheritParams as_imputed
#' @returns `read_imputed()` gives an object of class `lacuna_mids`. `write_imputed()` gives the
#'   commands as lines of text, invisibly.
#' @examplesIf rlang::is_installed("haven")
#' imp <- impute(transform(airquality[-2], Month = factor(month.abb[Month])), m = 5, seed = 1)
#' file <- tempfile(fileext = ".dta")
#' write_imputed(imp, file)
#' back <- read_imputed(file)
#' identical(complete(back, "long"), complete(imp, "long"))
#' unlink(file)
#' @export
write_imputed <- function(imp, file) {
  rlang::check_installed("haven", "to write Stata, SPSS and SAS files.")
  x <- imputed_argument(imp)
  extension <- file_extension(
    file,
    c(".dta", ".sav", ".zsav", ".xpt"),
    "Those are Stata's, SPSS's two, and the one that SAS can read from other programs."
  )
  format <- file_formats[[sub("zsav", "sav", extension)]]
  check_target(file, extension)
  names <- working_names(x$data)
  imputed <- cell_counts(x) > 0 & !names %in% count_gaps(x)$varying
  check_file_names(names, imputed, format)
  Map(check_file_cells, frame_columns(x$data), x$imp, names, list(format))
  made <- file_frame(x, format)
  check_file_limits(made$data, format)
  write_whole(made$data, file, extension)
  commands <- import_commands(format, file, names[imputed], made$labels)
  show_commands(commands, format)
  invisible(commands)
}

check_target <- function(file, extension) {
  if (!dir.exists(dirname(file)) || dir.exists(file)) {
    refuse("file", "{.arg file} must be a file's path, in a folder that exists.")
  }
  if (isTRUE(file.size(file) > 0) && !is_own_file(file, extension)) {
    refuse(
      "file",
      c(
        "{.file {file}} exists, and is not as {.fn write_imputed} left it.",
        i = "Choose another name, or delete it."
      )
    )
  }
}

# Stata adds `_mi_m` to the data that it imports.
is_own_file <- function(file, extension) {
  top <- tryCatch(read_file(file, extension, n_max = 1), error = function(error) NULL)
  noted <- any(startsWith(as.character(names(value_labels(top[["mi_id"]]))), notes_start))
  (noted || "mi_notes" %in% names(top)) && !"_mi_miss" %in% names(top)
}

# The stacked `data` with their notes, and each column's value `labels`.
file_frame <- function(x, format) {
  n <- nrow(x$data)
  numbers <- if (format$program == "SAS") seq_len(x$m) else 0:x$m
  made <- Map(file_column, frame_columns(x$data), gap_rows(x), x$imp, list(numbers), list(format))
  part <- function(name) lapply(made, `[[`, name)
  row_names <- own_row_names(x$data)
  index <- list(
    imputation_column(rep(numbers, each = n), format),
    mi_id = structure(vctrs::vec_rep(seq_len(n), length(numbers)), label = "Row")
  )
  names(index)[1] <- format$imputation
  index$mi_rowname <- if (length(row_names)) vctrs::vec_rep(row_names, length(numbers))
  notes <- list(rows = n, columns = part("note"), frame = frame_note(x$data), method = x$method)
  data <- plain_frame(add_notes(c(index, part("column")), notes, format))
  attr(data, "label") <- file_label(x$data, if (format$program == "SAS") 40 else 80)
  list(data = data, labels = part("labels"))
}

imputation_column <- function(numbers, format) {
  if (format$program == "SPSS") {
    return(haven::labelled(numbers, c(`Original data` = 0L), "Imputation Number"))
  }
  structure(numbers, label = "Imputation Number")
}

# A column without gaps is converted once. SAS's file lacks the incomplete data, so the note has
# their cells.
file_column <- function(column, gaps, cells, numbers, format) {
  if (length(gaps) == 0) {
    made <- to_file(column, format, FALSE, NULL)
    made$column <- repeat_column(made$column, length(numbers))
    return(made)
  }
  original <- numbers[1] == 0
  made <- to_file(stacked_column(column, gaps, cells, numbers), format, TRUE, if (original) gaps)
  made$note$first <- numbers[1]
  made$note$original <- if (!original) list(rows = gaps, values = bare(.subset(column, gaps)))
  made
}

# Groups, keys and indices belong to one data set.
frame_note <- function(data) {
  kept <- attributes(data)
  kept$class <- setdiff(kept$class, c("grouped_df", "rowwise_df"))
  kept[setdiff(names(kept), c("names", "row.names", "groups", "sorted", "index"))]
}

# Under another name first, so that a failure leaves no part of a file, and spoils none.
write_whole <- function(data, file, extension) {
  draft <- tempfile("lacuna", dirname(file), paste0(".", extension))
  on.exit(unlink(draft))
  withCallingHandlers(
    switch(
      extension,
      dta = haven::write_dta(data, draft),
      sav = haven::write_sav(data, draft),
      zsav = haven::write_sav(data, draft, compress = "zsav"),
      xpt = haven::write_xpt(data, draft, name = "imputed")
    ),
    error = function(error) refuse("file", "Cannot write {.file {file}}.", parent = error)
  )
  if (!suppressWarnings(file.rename(draft, file))) {
    refuse("file", c("Cannot replace {.file {file}}.", i = "Close it in other programs."))
  }
}

show_commands <- function(commands, format, most = 12) {
  lines <- c(
    sprintf("In %s, run:", format$program),
    paste0("  ", utils::head(commands, most)),
    if (length(commands) > most) "and the other lines that write_imputed() returns."
  )
  rlang::inform(paste(lines, collapse = "\n"), class = "lacuna_message_commands")
}
