#!/bin/sh
# usage: mpirun_here.sh ranks program [arguments]
# Starts ranks on this machine alone, through shared memory, however few cores it has. MPIEXEC names another launcher.
ranks=$1
shift
cores=$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
: "${OMP_NUM_THREADS:=$((cores > ranks ? cores / ranks : 1))}"
export OMP_NUM_THREADS

# The launcher gives each rank a terminal, even when its own output goes to a file.
[ -t 1 ] || export TERM=dumb

# Open MPI's settings. As variables, other launchers ignore them.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
export OMPI_MCA_hwloc_base_binding_policy=none PRTE_MCA_hwloc_default_binding_policy=none
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=^tcp,openib,ofi,uct,usnic OMPI_MCA_oob_tcp_if_include=127.0.0.0/8
export OMPI_MCA_mpi_yield_when_idle=1
exec "${MPIEXEC:-mpirun}" -n "$ranks" "$@"
