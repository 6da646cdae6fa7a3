# The `codec` files alone know R's column classes. A codec is learnt once from a
# column; it turns the column into numbers, and drawn numbers back into cells.

# What a column holds: "number", "logical", "factor", "text", "matrix" (several
# columns of numbers) or "other".
column_kind <- function(x) {
  kind <- switch(
    typeof(x),
    double = ,
    integer = "number",
    logical = "logical",
    character = "text",
    "other"
  )
  # A run's requests ask this many thousand times, mostly of bare vectors.
  if (kind == "other" || is.null(attributes(x))) {
    return(kind)
  }
  if (inherits(x, "integer64") || length(dim(x)) > 2) {
    return("other")
  }
  if (NCOL(x) != 1) {
    return(if (is.numeric(x) && NCOL(x) > 1) "matrix" else "other")
  }
  if (is.factor(x)) "factor" else kind
}

bare <- function(x) {
  if (!is.null(attributes(x))) {
    attributes(x) <- NULL
  }
  x
}

# The rows that hold no value, each with a code: "" for a plain `NA`, and
# otherwise what stands there.
missing_cells <- function(x) {
  rows <- missing_rows(x)
  plain <- !is_flat(x)
  list(rows = rows, codes = if (plain) character(length(rows)) else missing_codes(x, bare(x)[rows]))
}

missing_rows <- function(x) {
  if (!is_flat(x)) {
    return(which(!vctrs::vec_detect_complete(if (is.array(x)) unclass(x) else x) | holds_na(x)))
  }
  values <- bare(x)
  coded <- coded_missing(x, values)
  which(if (is.null(coded)) is.na(values) else is.na(values) | coded)
}

holds_na <- function(x) {
  if (is.list(x) && !is.object(x) && is.null(dim(x))) is.na(x) else FALSE
}

is_blank <- function(text) {
  grepl("^(\\s|\\xc2\\xa0)*$", text, perl = TRUE, useBytes = TRUE)
}

# Blank text and SPSS's user-defined missing values; `NULL` where there can be none.
coded_missing <- function(x, values) {
  if (is.factor(x)) {
    blank <- which(is_blank(levels(x)))
    return(if (length(blank)) values %in% blank)
  }
  range <- attr(x, "na_range", exact = TRUE)
  codes <- attr(x, "na_values", exact = TRUE)
  if (is.character(values)) {
    distinct <- unique(values)
    codes <- c(codes, distinct[is_blank(distinct)])
  }
  if (length(range)) {
    return(values %in% codes | (values >= range[1] & values <= range[2]))
  }
  if (length(codes)) values %in% codes
}

missing_codes <- function(x, values) {
  codes <- if (is.double(values)) na_tags(values) else character(length(values))
  filled <- !is.na(values)
  text <- as.character(values[filled])
  codes[filled] <- ifelse(is.factor(x) | is_blank(text), "blank", text)
  codes
}

# Stata's and SAS's .a to .z, which haven keeps in the fifth byte of an `NA`.
na_tags <- function(values) {
  bytes <- matrix(writeBin(values, raw(), endian = "little"), nrow = 8)
  tagged <- which(is.na(values) & bytes[5, ] != 0)
  tags <- character(length(values))
  tags[tagged] <- paste0(".", rawToChar(bytes[5, tagged], multiple = TRUE))
  tags
}

value_labels <- function(x) attr(x, "labels", exact = TRUE)

# The label of each missing-value code, or `NA`.
code_labels <- function(x, codes) {
  labels <- value_labels(x)
  if (is.null(names(labels))) {
    return(rep(NA_character_, length(codes)))
  }
  names(labels)[match(codes, missing_codes(x, bare(labels)))]
}

# `classes` are the distinct encoded values of a categorical column, and `NULL`
# for a measured one. `categorical` overrides the choice for numbers.
learn_codec <- function(x, missing_rows, categorical = NA) {
  codec <- list(kind = column_kind(x), type = typeof(x), ordered = is.ordered(x))
  if (codec$kind %in% c("matrix", "other")) {
    return(codec)
  }
  seen <- blank_out(bare(x), missing_rows)
  if (codec$kind == "text") {
    text <- unique(seen[!is.na(seen)])
    # By code point, so that no result depends on the locale.
    codec$text <- text[order(enc2utf8(text), method = "radix")]
    codec$classes <- as.double(seq_along(text))
  } else if (codec$kind != "number" || is_categorical(x, seen, categorical)) {
    codec$classes <- as.double(sort(unique(seen)))
  }
  codec$labels <- class_labels(x, codec)
  codec
}

is_categorical <- function(x, seen, categorical) {
  if (!is.na(categorical)) {
    return(categorical)
  }
  labels <- value_labels(x)
  few <- function(values) sum(!is.na(unique(values))) <= 2
  labelled <- length(labels) > 0 && all(is.na(seen) | seen %in% labels)
  labelled || (few(utils::head(seen, 100)) && few(seen))
}

class_labels <- function(x, codec) {
  if (is.null(codec$classes)) {
    return(NULL)
  }
  switch(
    codec$kind,
    text = codec$text,
    factor = levels(x)[codec$classes],
    logical = as.character(as.logical(codec$classes)),
    as.character(codec$classes)
  )
}

# The classes by their value labels, where they have any.
shown_labels <- function(x, codec) {
  labelled <- names(value_labels(x))[match(codec$labels, value_labels(x))]
  if (length(labelled)) ifelse(is.na(labelled), codec$labels, labelled) else codec$labels
}

# A list of numeric vectors: one, or one for each column of a matrix.
encode <- function(x, codec, missing_rows = integer()) {
  if (codec$kind == "matrix") {
    x <- matrix(as.double(bare(x)), ncol = ncol(x))
    return(lapply(seq_len(ncol(x)), function(j) x[, j]))
  }
  numbers <- switch(
    codec$kind,
    other = numeric(NROW(x)),
    text = as.double(match(bare(x), codec$text)),
    as.double(bare(x))
  )
  list(to_scale(blank_out(numbers, missing_rows), codec$scale))
}

# A flat column by its default codec, with `NA` in every gap.
column_numbers <- function(x) {
  gaps <- missing_rows(x)
  encode(x, learn_codec(x, gaps), gaps)[[1]]
}

# Copies a long column only if it must.
blank_out <- function(values, rows) {
  if (!all(is.na(values[rows]))) {
    values[rows] <- NA
  }
  values
}

# Bare values of the column's own storage type.
decode <- function(numbers, codec) {
  if (codec$kind == "text") {
    return(codec$text[numbers])
  }
  values <- from_scale(numbers, codec$scale)
  if (anyNA(values)) {
    values[is.na(values)] <- codec$empty %||% NA
  }
  as.vector(values, codec$type)
}
