# Names, lists and numbers as messages and printed results have them.

# Column names as they would be typed.
as_code <- function(names) {
  plain <- make.names(names) == names
  ifelse(plain, names, encodeString(names, quote = "`"))
}

one_line <- function(expr) {
  paste(trimws(deparse(expr, width.cutoff = 500L)), collapse = " ")
}

count_of <- function(n) {
  mark <- if (getOption("OutDec") == ",") "" else ","
  format(n, big.mark = mark, scientific = FALSE, trim = TRUE)
}

quoted <- function(labels) encodeString(labels, quote = '"')

# The first few of some words, and how many more there are.
some_of <- function(words, most = 6) {
  shown <- paste(utils::head(words, most), collapse = ", ")
  if (length(words) > most) paste(shown, "and", count_of(length(words) - most), "more") else shown
}

listed <- function(words, most = 12) {
  if (length(words) > most) {
    words <- c(words[seq_len(most - 1)], plural(length(words) - most + 1, "other"))
  }
  paste(
    c(if (length(words) > 1) toString(utils::head(words, -1)), utils::tail(words, 1)),
    collapse = " and "
  )
}

plural <- function(n, noun, ending = "s") paste0(count_of(n), " ", noun, ifelse(n == 1, "", ending))

# The line under a table that leaves out `n` of something, if it does.
and_more <- function(n, noun) {
  if (n > 0) paste("and", plural(n, paste("more", noun))) else character()
}

# Says what a plot leaves out, if anything.
showing <- function(shown, all, what) {
  if (shown < all) sprintf("Showing %s of %s %s.", count_of(shown), count_of(all), what)
}

# Each number to its own significant digits, with any zeros at their end.
significant <- function(x, digits) {
  size <- floor(log10(abs(signif(x, digits))))
  plain <- sprintf("%.*f", as.integer(pmax(digits - 1 - replace(size, !is.finite(size), 0), 0)), x)
  ifelse(is.finite(size) & abs(size) > 5, sprintf("%.*e", as.integer(digits - 1), x), plain)
}

percent <- function(shares) sprintf("%.1f%%", 100 * shares)

percent_labels <- function(shares) paste0(signif(100 * shares, 3), "%")

p_words <- function(p, decimals = 3) {
  ifelse(p < 10^-decimals, sprintf("<%.*f", decimals, 10^-decimals), sprintf("%.*f", decimals, p))
}
