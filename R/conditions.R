# Every error has the class `lacuna_error` and a narrower one. Users' text goes
# in through `{}`, so it is never read as markup.
refuse <- function(class, message, ..., .envir = parent.frame()) {
  cli::cli_abort(
    message,
    class = c(paste0("lacuna_error_", class), "lacuna_error"),
    ...,
    call = user_call(),
    .envir = .envir
  )
}

# The innermost exported function on the stack, which is the one to blame.
user_call <- function() {
  home <- topenv()
  exported <- mget(getNamespaceExports(home), home, inherits = TRUE)
  for (frame in rev(seq_len(sys.nframe()))) {
    found <- vapply(exported, identical, NA, sys.function(frame))
    if (any(found)) {
      return(call(names(exported)[found][1]))
    }
  }
  NULL
}

# Formats now, for a message that is put together later.
say <- function(..., .envir = parent.frame()) {
  cli::format_inline(paste(...), .envir = .envir)
}

# Finished sentences as bullets of a message.
as_bullets <- function(text, bullet) {
  rlang::set_names(gsub("([{}])", "\\1\\1", text), rep(bullet, length(text)))
}

is_number <- function(x) is.numeric(x) && length(x) == 1 && !is.na(x)

check_whole <- function(x, least, arg = rlang::caller_arg(x)) {
  most <- .Machine$integer.max
  if (!is_number(x) || x != round(x) || x < least || x > most) {
    refuse("argument", "{.arg {arg}} must be one whole number from {least} to {most}.")
  }
  as.integer(x)
}

check_flag <- function(x, arg = rlang::caller_arg(x)) {
  if (!rlang::is_bool(x)) {
    refuse("argument", "{.arg {arg}} must be {.code TRUE} or {.code FALSE}.")
  }
  x
}

check_level <- function(x, arg = rlang::caller_arg(x)) {
  if (!is_number(x) || x <= 0 || x >= 1) {
    refuse("argument", "{.arg {arg}} must be one number between 0 and 1, such as 0.95.")
  }
  x
}

check_share <- function(x, arg = rlang::caller_arg(x)) {
  if (!is_number(x) || x < 0 || x > 1) {
    refuse("argument", "{.arg {arg}} must be one number from 0 to 1.")
  }
  x
}

check_choice <- function(x, choices, arg = rlang::caller_arg(x)) {
  if (!rlang::is_string(x) || !x %in% choices) {
    refuse("argument", "{.arg {arg}} must be {.or {.val {choices}}}.")
  }
  x
}

# For the dots of the calling function, which takes nothing through them.
check_unused <- function(...) {
  if (...length() > 0) {
    given <- rlang::names2(rlang::enexprs(...))
    refuse_arguments(given, names(formals(sys.function(sys.parent()))))
  }
}

refuse_arguments <- function(given, known) {
  known <- setdiff(known, "...")
  named <- given[nzchar(given)]
  refuse(
    "argument",
    c(
      if (length(named)) "Unknown argument{?s} {.arg {named}}." else "Too many unnamed arguments.",
      i = if (length(named)) did_you_mean(named[1], known),
      i = "The arguments are {.arg {known}}."
    )
  )
}

did_you_mean <- function(name, known) {
  distance <- drop(utils::adist(name, known, ignore.case = TRUE))
  if (length(known) && min(distance) <= min(2, nchar(name) / 2)) {
    as_bullets(say("Did you mean {.code {known[which.min(distance)]}}?"), "")[[1]]
  }
}

# A refusal as plain sentences, without its advice.
reason_words <- function(error) {
  cli::ansi_strip(paste(
    c(error$message, error$body[rlang::names2(error$body) == "x"]),
    collapse = " "
  ))
}
