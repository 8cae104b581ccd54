# Zips are read through libzip, if it is found. LIBZIP=0 leaves it out, and LIBZIP=1 insists on it.

ifeq ($(LIBZIP),0)
override LIBZIP_LIBS :=
else ifeq ($(origin LIBZIP_LIBS),undefined)
LIBZIP_CFLAGS := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags libzip 2>/dev/null))
# The compiler has the last word: conda's does not see the system's headers, and a module may lack a .pc file.
LIBZIP_LIBS := $(shell $(if $(HAS_MPI),$(MPICC),$(CC)) $(CPPFLAGS) $(LIBZIP_CFLAGS) -include zip.h -E -x c /dev/null >/dev/null 2>&1 && \
                   { pkg-config --libs libzip 2>/dev/null || echo -lzip; })
endif

ifneq ($(LIBZIP_LIBS),)
DEFINES += -DHEATFARM_LIBZIP $(LIBZIP_CFLAGS)
else ifeq ($(LIBZIP),1)
$(error LIBZIP=1, but libzip was not found. Run 'make setup', or set LIBZIP_CFLAGS and LIBZIP_LIBS)
endif
