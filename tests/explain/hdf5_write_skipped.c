/* Rank 2 has no rows to write, so it leaves out a collective H5Dwrite, and goes on to close the file.
 * ranks: 3
 * verdict: deadlock | stalled
 * culprits: 2
 * says: H5Dwrite
 * says: (?i)help:.*HDF5
 * never: DUP FROM|\btag\b
 * packages: hdf5-openmpi
 * only: openmpi
 */
#include <hdf5.h>

int main(int argc, char **argv)
{
    int rank;
    double row[8] = { 0 };
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), transfer = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE);
    hid_t file = H5Fcreate("rows.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access);
    hid_t all = H5Screate_simple(1, (hsize_t[]){ 16 }, NULL),
          own = H5Screate_simple(1, (hsize_t[]){ 8 }, NULL);
    hid_t rows = H5Dcreate2(file, "rows", H5T_NATIVE_DOUBLE, all, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    if (rank < 2) {
        H5Sselect_hyperslab(all, H5S_SELECT_SET, (hsize_t[]){ 8 * rank }, NULL, (hsize_t[]){ 8 }, NULL);
        H5Dwrite(rows, H5T_NATIVE_DOUBLE, own, all, transfer, row); /* NAMED */
    }
    H5Dclose(rows);
    H5Fclose(file); /* NAMED */
    MPI_Finalize();
    return 0;
}
