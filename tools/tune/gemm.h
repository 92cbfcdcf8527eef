/* acl-tune gemm: times one matrix product, in a given configuration or in the best that it finds.
 */

#ifndef TUNE_GEMM_H
#define TUNE_GEMM_H

/* argv[0] is "gemm". Call it after cli_start(); it gives the cli_status for cli_finish(). */
int tune_gemm(int argc, char **argv);

#endif
