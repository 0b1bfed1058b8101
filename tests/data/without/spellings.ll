; Constants, attributes and metadata in each spelling. A double in a comment stays.
target datalayout = "e-p:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024"
target triple = "spir"

%"struct.box<double>" = type { i32, double, <2 x half>, [2 x double] }
@"a double" = addrspace(2) constant %"struct.box<double>" { i32 7, double -0.0, <2 x half> <half 0xH7E01, half 0x7FF0040000000000>, [2 x double] [double 0x7FF0000000000001, double +1.5e+00] }
@double = addrspace(2) constant <{ half, double }> <{ half 6.5504e+04, double 0x1 }>
@lanes = addrspace(2) constant { i32, [1 x <4 x double>] } { i32 0, [1 x <4 x double>] [<4 x double> <double 0.0, double 0.0, double 0.0, double 9.0>] }
@text = addrspace(2) constant [11 x i8] c"double 1.0\00"

define internal spir_func noundef nofpclass(nan) double @pick(i1 zeroext %c, double noundef nofpclass(inf) %x, float nofpclass(nan) %y) {
double:
  br i1 %c, label %half, label %join
half:
  br label %join
join:
  %0 = phi nnan double [ 2.5, %double ], [ %x, %half ]
  %1 = select fast i1 %c, double %0, double -3.0
  ret double %1
}

define spir_kernel void @k(ptr addrspace(1) %o, double %s) !kernel_arg_type !0 !vec_type_hint !1 {
entry:
  %box = load %"struct.box<double>", ptr addrspace(2) @"a double"
  %zero = extractvalue %"struct.box<double>" %box, 1
  store double %zero, ptr addrspace(1) %o, !tbaa !2
  %halves = extractvalue %"struct.box<double>" %box, 2
  %o1 = getelementptr double, ptr addrspace(1) %o, i64 1
  store <2 x half> %halves, ptr addrspace(1) %o1
  %nan = load double, ptr addrspace(2) getelementptr inbounds (%"struct.box<double>", ptr addrspace(2) @"a double", i64 0, i32 3, i64 0)
  %o2 = getelementptr double, ptr addrspace(1) %o, i32 2
  store double %nan, ptr addrspace(1) %o2
  %picked = tail call fast spir_func nofpclass(nan) double @pick(i1 zeroext true, double noundef 0.125, float 1.0), !fpmath !5
  %o3 = getelementptr double, ptr addrspace(1) %o, i32 3
  store double %picked, ptr addrspace(1) %o3
  br label %next
next:
  %pair = phi <2 x double> [ splat (double 4.0), %entry ]
  %mixed = shufflevector <2 x double> %pair, <2 x double> <double undef, double 5.0>, <2 x i32> <i32 3, i32 0>
  %chosen = select <2 x i1> <i1 true, i1 false>, <2 x double> %mixed, <2 x double> zeroinitializer
  %whole = insertelement <2 x double> %chosen, double %s, i64 1
  %o4 = getelementptr double, ptr addrspace(1) %o, i32 4
  store <2 x double> %whole, ptr addrspace(1) %o4, align 8
  %least = load double, ptr addrspace(2) getelementptr (<{ half, double }>, ptr addrspace(2) @double, i32 0, i32 1), align 1
  %o6 = getelementptr double, ptr addrspace(1) %o, i32 6
  store double %least, ptr addrspace(1) %o6
  %most = load half, ptr addrspace(2) @double
  %o7 = getelementptr double, ptr addrspace(1) %o, i32 7
  store half %most, ptr addrspace(1) %o7
  %last = load double, ptr addrspace(2) getelementptr ({ i32, [1 x <4 x double>] }, ptr addrspace(2) @lanes, i32 0, i32 1, i32 0, i64 3)
  %o8 = getelementptr <2 x double>, ptr addrspace(1) %o, i32 3, i32 2
  store double %last, ptr addrspace(1) %o8
  ret void
}

declare double @unused(double)

!opencl.used.optional.core.features = !{!6}
!0 = !{!"double*", !"double"}
!1 = !{<4 x double> undef, i32 0}
!2 = !{!3, !3, i64 0}
!3 = !{!"double", !4, i64 0}
!4 = !{!"Simple C/C++ TBAA"}
!5 = !{float 2.5}
!6 = !{!"cl_doubles"}
