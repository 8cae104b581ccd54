#!/bin/sh
# Prints HDF5's compiler flags ("cflags") or linker flags ("libs"), or nothing if there is no HDF5.
# A module or a conda environment puts its own h5cc first on the path, so that is asked before
# pkg-config, which might answer for the system's copy.
set -eu

flags() {
    wrapper=$(command -v h5cc || command -v h5pcc || true)
    prefix=${wrapper%/bin/*}
    if [ -n "$wrapper" ] && [ -f "$prefix/include/hdf5.h" ]; then
        for folder in "$prefix/lib" "$prefix/lib64"; do
            if [ -e "$folder/libhdf5.so" ] && [ "$prefix" != /usr ]; then
                echo "-I$prefix/include -L$folder -Wl,-rpath,$folder -lhdf5"
                return
            fi
        done
    fi
    for package in hdf5-serial hdf5; do
        pkg-config --cflags --libs "$package" 2>/dev/null && return
    done
    [ -z "$wrapper" ] || "$wrapper" -show -shlib probe.c | tail -n 1
}

for flag in $(cd "${TMPDIR:-/tmp}" && flags); do
    case $1:$flag in
    cflags:-I/usr/include) ;;
    cflags:-I*) printf -- '-isystem %s ' "${flag#-I}" ;;
    libs:-[Ll]* | libs:-Wl,* | libs:*.a | libs:*.so) printf '%s ' "$flag" ;;
    esac
done
