/* NVTX's ranges in each form of name. It prints the levels that pushing and popping give. */
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

int main(void) {
  nvtxDomainHandle_t domain = nvtxDomainCreateA("io");
  nvtxEventAttributes_t named = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  named.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  named.message.registered = nvtxDomainRegisterStringA(domain, "write");
  char reused[] = "step 0";
  printf("%d", nvtxRangePushW(L"solve"));
  nvtxRangeId_t overlapping = nvtxRangeStartA("prefetch");
  for (; reused[5] < '2'; reused[5]++) {
    printf(" %d", nvtxRangePushA(reused));
    nvtxDomainRangePushEx(domain, &named);
    nvtxMarkA("checkpoint");
    nvtxDomainRangePop(domain);
    nvtxRangePop();
  }
  printf(" %d", nvtxRangePop());
  printf(" %d\n", nvtxRangePop());
  nvtxRangeEnd(overlapping);
  /* Each domain has a stack of its own. */
  nvtxRangePushA("first");
  nvtxDomainRangePushEx(domain, &named);
  nvtxRangePop();
  nvtxRangePushA("within");
  nvtxRangePop();
  nvtxDomainRangePop(domain);
  return 0;
}
