// R registers the Rust functions through this, which also makes the linker keep them.
void R_init_lacuna_extendr(void *dll);
// A panic comes back as a value, so Rust need not print it too.
void register_extendr_panic_hook(void);

void R_init_lacuna(void *dll) {
  register_extendr_panic_hook();
  R_init_lacuna_extendr(dll);
}
