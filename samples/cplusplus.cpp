/* Uses the header from C++, with handles that destroy themselves.
 *
 *     c++ cplusplus.cpp -o cplusplus $(pkg-config --cflags --libs aclengine) */

#include <aclengine.h>
#include <cstdio>
#include <memory>

template <typename T> using handle = std::unique_ptr<T, void (*)(T *)>;

/* Calls a function whose last parameters are the handle that it makes, and a report. */
template <typename T, typename Make, typename... Arguments>
static handle<T> own(void (*destroy)(T *), acl_report *report, Make make, Arguments... arguments)
{
    T *made = nullptr;
    make(arguments..., &made, report);
    return handle<T>(made, destroy);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        std::fputs("usage: cplusplus MODEL PICTURE\n", stderr);
        return 2;
    }
    handle<acl_report> owner(acl_report_create(), acl_report_destroy);
    acl_report *report = owner.get();
    auto print = [](void *, const acl_diagnostic *diagnostic) {
        if (diagnostic->severity != ACL_SEVERITY_NOTE)
            std::fputs(diagnostic->text, stderr);
    };
    acl_report_set_log(report, print, nullptr);

    auto model = own(acl_model_destroy, report, acl_model_load, argv[1], nullptr);
    auto image = own(acl_image_destroy, report, acl_image_load, argv[2]);
    if (!model || !image)
        return 1;
    auto executor = own(acl_executor_destroy, report, acl_executor_create, model.get(), nullptr);
    acl_class best;
    if (!executor ||
        acl_executor_set_input_image(executor.get(), 0, 0, image.get(), report) != ACL_OK ||
        acl_executor_run(executor.get(), report) != ACL_OK ||
        acl_executor_top_classes(executor.get(), 0, 0, &best, 1) == 0)
        return 1;
    std::puts(best.label ? best.label : "a class with no label");
    return 0;
}
