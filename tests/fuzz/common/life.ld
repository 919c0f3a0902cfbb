/* Collects the static variables of Yonder and its stand-ins, for life.c to reset. */
SECTIONS {
  .life : {
    LONG(0)
    life_start = .;
    src/*(.data .bss)
    *.dir/__/__/src/*(.data .bss)
    *libyonder_base.a:*(.data .bss)
    *stage.c.o(.data .bss)
    */fake_*.c.o(.data .bss)
    life_end = .;
  }
} INSERT BEFORE .data;
