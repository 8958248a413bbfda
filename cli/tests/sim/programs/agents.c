// Prints the chip of each GPU that ROCr sees, in its order.

#include <hsa/hsa.h>

static hsa_status_t print(hsa_agent_t agent, void *unused) {
    char name[64];
    hsa_device_type_t type;
    OK(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
    OK(hsa_agent_get_info(agent, HSA_AGENT_INFO_NAME, name));
    if (type == HSA_DEVICE_TYPE_GPU) puts(name);
    return HSA_STATUS_SUCCESS;
}

int main(void) {
    OK(hsa_init());
    OK(hsa_iterate_agents(print, NULL));
    OK(hsa_shut_down());
}
