/* For calls into libraries that follow the host program's locale. */

#ifndef ACL_BASE_C_LOCALE_H
#define ACL_BASE_C_LOCALE_H

#include <locale.h>

/* Switches the calling thread alone, and returns the locale to give back to uselocale(). */
locale_t acl_enter_c_locale(void);

#endif
