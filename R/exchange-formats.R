# What Stata's, SPSS's and SAS's files can hold.

# `imputation` names the column that numbers them. `label` and `value_label` are the most bytes of
# each kind of label, `text` those of a cell, and `sizes` bound the numbers. `tags` writes the
# letter of a missing value.
file_formats <- list(
  dta = list(
    program = "Stata",
    imputation = "mi_m",
    name = "^[\\pL_][\\pL\\pN_]{0,31}$",
    reserved = paste0(
      "^(_(all|b|coef|cons|n|N|pi|pred|rc|se|skip|weight|r_(b|ci|cri|crlb|crub|df|lb|p|se|ub|z))|",
      "alias|byte|double|float|if|in|int|long|str[0-9].*|strL|using|with)$"
    ),
    rule = "up to 32 letters, digits and underscores (29 if imputed), and no reserved word",
    label = 80,
    value_label = 2000,
    text = 2e9,
    sizes = c(0, 2^1023),
    display = c(format.stata = "^%-?([0-9.]+[gfe]c?|t[wmqhy].*)$"),
    tags = tolower
  ),
  sav = list(
    program = "SPSS",
    imputation = "Imputation_",
    name = "^[\\pL@]([\\pL\\pN._$#@]{0,62}[\\pL\\pN_$#@])?$",
    reserved = "(?i)^(all|and|by|eq|ge|gt|le|lt|ne|not|or|to|with)$",
    rule = "up to 64 letters, digits, dots and underscores, from a letter, and no reserved word",
    label = 256,
    value_label = 120,
    text = 32767,
    sizes = c(0, .Machine$double.xmax),
    display = c(format.spss = "^(F|E|COMMA|DOT|DOLLAR|PCT)[0-9.]+$")
  ),
  xpt = list(
    program = "SAS",
    imputation = "_Imputation_",
    name = "^[A-Za-z_][A-Za-z0-9_]{0,31}$",
    reserved = "(?i)^_(n|error|numeric|character|all)_$",
    rule = "up to 32 English letters, digits and underscores, and no reserved word",
    label = 256,
    value_label = 2000,
    text = 32767,
    sizes = c(2^-256, 2^248),
    display = c(format.sas = "^(BEST|COMMA|DOLLAR|PERCENT)[0-9.]*$"),
    tags = toupper
  )
)

file_extension <- function(file, known, hint = NULL) {
  if (!rlang::is_string(file)) {
    refuse("argument", "{.arg file} must be one path.")
  }
  extension <- tolower(sub("^.*[.]", ".", basename(file)))
  if (!extension %in% known) {
    refuse("file", c("{.file {file}} must end in {.or {.val {known}}}.", i = hint))
  }
  substring(extension, 2)
}

read_file <- function(file, extension, ...) {
  switch(
    extension,
    dta = haven::read_dta(file, ...),
    sav = ,
    zsav = haven::read_sav(file, user_na = TRUE, ...),
    xpt = haven::read_xpt(file, ...),
    sas7bdat = haven::read_sas(file, ...)
  )
}

check_file_names <- function(names, imputed, format) {
  own <- c(format$imputation, "mi_notes", "mi_rowname", "mi_m", "mi_id", "mi_miss")
  own <- c(own, "_mi_m", "_mi_id", "_mi_miss")
  folded <- if (format$program == "Stata") identity else tolower
  taken <- duplicated(folded(c(own, names)))[-seq_along(own)]
  wrong <- !grepl(format$name, enc2utf8(names), perl = TRUE) |
    grepl(format$reserved, names, perl = TRUE) |
    (format$program == "SPSS" & nchar(enc2utf8(names), "bytes") > 64) |
    (format$program == "Stata" & imputed & nchar(names) > 29)
  if (!any(wrong | taken)) {
    return(invisible())
  }
  first <- names[wrong | taken][1]
  better <- sub("^[0-9_]", "x", substr(gsub("[^A-Za-z0-9]+", "_", first), 1, 27))
  example <- paste0(better, if (folded(better) == folded(first)) "_2", " = ", as_code(first))
  refuse(
    "file",
    c(
      "{.var {names[wrong | taken]}} cannot be {?a name/names} in {format$program}.",
      x = if (any(wrong)) "It allows {format$rule}.",
      x = if (any(taken)) "Names must differ from each other, and from those that index the file.",
      i = "Rename first, as in {.code dplyr::rename(imp, {example})}."
    )
  )
}

check_file_cells <- function(column, cells, name, format) {
  if (!is_flat(column)) {
    refuse(
      "file",
      c(
        "{format$program} cannot hold {.var {name}}, which is {column_words(column)}.",
        i = "Drop it, or make it columns of numbers or text, with {.fn modify_imputed}."
      )
    )
  }
  beyond <- function(values) {
    sizes <- abs(bare(values))
    any(sizes >= format$sizes[2] | (sizes > 0 & sizes < format$sizes[1]), na.rm = TRUE)
  }
  if (is.double(column) && any(vapply(c(list(column), cells), beyond, NA))) {
    refuse(
      "file",
      c(
        "{.var {name}} has values that are infinite, or too large or small for {format$program}.",
        i = "Recode them with {.fn modify_imputed}."
      )
    )
  }
}

# The `columns` are as the file will have them.
check_file_limits <- function(columns, format) {
  longest <- function(x) {
    if (is.character(x)) max(0, nchar(enc2utf8(bare(x)), "bytes"), na.rm = TRUE) else 0
  }
  long <- vapply(columns, longest, 0) > format$text
  many <- format$program == "Stata" & lengths(lapply(columns, value_labels)) > 65536
  if (any(long | many)) {
    refuse(
      "file",
      c(
        "{format$program} cannot hold {.var {names(columns)[long | many]}}.",
        x = if (any(long)) "A cell may have {count_of(format$text)} bytes of text.",
        x = if (any(many)) "A column may have 65,536 labelled values.",
        i = "Shorten, recode or drop that with {.fn modify_imputed}."
      )
    )
  }
}

# At most `bytes` long, and cut between characters.
shorten <- function(text, bytes) {
  text <- enc2utf8(text)
  cut <- function(one) {
    characters <- strsplit(one, "")[[1]]
    paste(characters[cumsum(nchar(characters, "bytes")) <= bytes], collapse = "")
  }
  long <- which(nchar(text, "bytes") > bytes)
  replace(text, long, vapply(text[long], cut, ""))
}

file_label <- function(x, bytes) {
  label <- attr(x, "label", exact = TRUE)
  if (rlang::is_string(label) && nzchar(label)) trimws(shorten(label, bytes), "right")
}

# The lines that make the other program take the file as imputed data.
import_commands <- function(format, file, imputed, labels) {
  switch(
    format$program,
    Stata = c(
      sprintf('use "%s", clear', file),
      paste0(
        "mi import flong, m(mi_m) id(mi_id)",
        if (length(imputed)) sprintf(" imputed(%s)", paste(imputed, collapse = " ")),
        " clear"
      )
    ),
    SPSS = c(sprintf("GET FILE=%s.", single_quotes(file)), "SPLIT FILE LAYERED BY Imputation_."),
    SAS = c(
      sprintf("%%xpt2loc(libref=work, filespec=%s);", single_quotes(file)),
      sas_formats(labels)
    )
  )
}

single_quotes <- function(text) paste0("'", gsub("'", "''", text, fixed = TRUE), "'")

# A transport file has no place for value labels, which SAS keeps as formats.
sas_formats <- function(labels) {
  labels <- Filter(length, labels)
  if (length(labels) == 0) {
    return(NULL)
  }
  names <- paste0(ifelse(vapply(labels, is.character, NA), "$", ""), "mi", seq_along(labels), "f")
  pairs <- function(x) {
    codes <- if (is.character(x)) single_quotes(x) else missing_codes(x, bare(x))
    paste0(codes, "=", single_quotes(names(x)), collapse = " ")
  }
  c(
    "proc format;",
    sprintf("  value %s %s;", names, vapply(labels, pairs, "")),
    "data imputed; set imputed;",
    sprintf("  format %s %s.;", names(labels), names),
    "run;"
  )
}
