/* The one thing that sets libcasper apart: where it is loaded, the ghost engine is the default. */
const char yonder_is_casper = 1;
