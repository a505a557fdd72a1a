// Gives a program or library one program header that it has no use for.
//
// BOLT needs one more for its new code. By default it moves the whole table to make room, which GNU strip and eu-strip
// do not survive. With a spare one, the table stays where it is. Linkers give a note a header of its own if no other
// note is aligned like it.
__asm__(
    ".pushsection .note.spare-header, \"a\", %note\n"
    ".p2align 1\n"
    ".long 4, 0, 0\n"
    ".asciz \"pgo\"\n"
    ".popsection");
