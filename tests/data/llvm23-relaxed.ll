; ModuleID = 'k.cl'
source_filename = "k.cl"
target datalayout = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-G1"
target triple = "spir64"

; Function Attrs: convergent mustprogress nofree norecurse nounwind willreturn denormal_fpenv(float: preservesign) memory(argmem: readwrite)
define dso_local spir_kernel void @k(ptr addrspace(1) nofree noundef writeonly align 4 captures(none) %0, ptr addrspace(1) nofree noundef readonly align 4 captures(none) %1) local_unnamed_addr #0 !dbg !12 !kernel_arg_addr_space !22 !kernel_arg_access_qual !23 !kernel_arg_type !24 !kernel_arg_base_type !24 !kernel_arg_type_qual !25 {
    #dbg_value(ptr addrspace(1) %0, !20, !DIExpression(DW_OP_constu, 0, DW_OP_swap, DW_OP_xderef), !26)
    #dbg_value(ptr addrspace(1) %1, !21, !DIExpression(DW_OP_constu, 0, DW_OP_swap, DW_OP_xderef), !26)
    #dbg_value(ptr addrspace(1) %0, !27, !DIExpression(DW_OP_constu, 0, DW_OP_swap, DW_OP_xderef), !33)
    #dbg_value(ptr addrspace(1) %1, !30, !DIExpression(DW_OP_constu, 0, DW_OP_swap, DW_OP_xderef), !33)
  %3 = tail call spir_func i64 @_Z13get_global_idj(i32 noundef 0) #4, !dbg !35
  %4 = trunc i64 %3 to i32, !dbg !35
    #dbg_value(i32 %4, !31, !DIExpression(DW_OP_constu, 0, DW_OP_swap, DW_OP_xderef), !33)
  %5 = sext i32 %4 to i64, !dbg !36
  %6 = getelementptr inbounds [4 x i8], ptr addrspace(1) %1, i64 %5, !dbg !36
  %7 = load float, ptr addrspace(1) %6, align 4, !dbg !36, !tbaa !37
  %8 = frem nnan ninf nsz float %7, 1.000000e-01, !dbg !39
  %9 = add nsw i32 %4, 1, !dbg !40
  %10 = sitofp nnan ninf nsz i32 %9 to float, !dbg !41
  %11 = fdiv nnan ninf nsz float %8, %10, !dbg !42, !fpmath !43
  %12 = tail call nnan ninf nsz float @llvm.maxnum.f32(float %11, float f0xB9AEC33E), !dbg !44
  %13 = getelementptr inbounds [4 x i8], ptr addrspace(1) %0, i64 %5, !dbg !45
  store float %12, ptr addrspace(1) %13, align 4, !dbg !46, !tbaa !37
  ret void, !dbg !47
}

; Function Attrs: alwaysinline convergent mustprogress nofree norecurse nounwind willreturn denormal_fpenv(float: preservesign) memory(argmem: readwrite)
define dso_local spir_func void @__clang_ocl_kern_imp_k(ptr addrspace(1) nofree noundef writeonly align 4 captures(none) %0, ptr addrspace(1) nofree noundef readonly align 4 captures(none) %1) local_unnamed_addr #1 !dbg !28 !kernel_arg_addr_space !22 !kernel_arg_access_qual !23 !kernel_arg_type !24 !kernel_arg_base_type !24 !kernel_arg_type_qual !25 {
    #dbg_value(ptr addrspace(1) %0, !27, !DIExpression(DW_OP_constu, 0, DW_OP_swap, DW_OP_xderef), !48)
    #dbg_value(ptr addrspace(1) %1, !30, !DIExpression(DW_OP_constu, 0, DW_OP_swap, DW_OP_xderef), !48)
  %3 = tail call spir_func i64 @_Z13get_global_idj(i32 noundef 0) #4, !dbg !49
  %4 = trunc i64 %3 to i32, !dbg !49
    #dbg_value(i32 %4, !31, !DIExpression(DW_OP_constu, 0, DW_OP_swap, DW_OP_xderef), !48)
  %5 = sext i32 %4 to i64, !dbg !50
  %6 = getelementptr inbounds [4 x i8], ptr addrspace(1) %1, i64 %5, !dbg !50
  %7 = load float, ptr addrspace(1) %6, align 4, !dbg !50, !tbaa !37
  %8 = frem nnan ninf nsz float %7, 1.000000e-01, !dbg !51
  %9 = add nsw i32 %4, 1, !dbg !52
  %10 = sitofp nnan ninf nsz i32 %9 to float, !dbg !53
  %11 = fdiv nnan ninf nsz float %8, %10, !dbg !54, !fpmath !43
  %12 = tail call nnan ninf nsz float @llvm.maxnum.f32(float %11, float f0xB9AEC33E), !dbg !55
  %13 = getelementptr inbounds [4 x i8], ptr addrspace(1) %0, i64 %5, !dbg !56
  store float %12, ptr addrspace(1) %13, align 4, !dbg !57, !tbaa !37
  ret void, !dbg !58
}

; Function Attrs: convergent mustprogress nofree nounwind willreturn denormal_fpenv(float: preservesign) memory(none)
declare !dbg !59 dso_local spir_func i64 @_Z13get_global_idj(i32 noundef) local_unnamed_addr #2

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.maxnum.f32(float, float) #3

attributes #0 = { convergent mustprogress nofree norecurse nounwind willreturn denormal_fpenv(float: preservesign) memory(argmem: readwrite) "frame-pointer"="all" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size" }
attributes #1 = { alwaysinline convergent mustprogress nofree norecurse nounwind willreturn denormal_fpenv(float: preservesign) memory(argmem: readwrite) "frame-pointer"="all" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size" }
attributes #2 = { convergent mustprogress nofree nounwind willreturn denormal_fpenv(float: preservesign) memory(none) "frame-pointer"="all" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size" }
attributes #3 = { mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #4 = { convergent nounwind willreturn memory(none) "uniform-work-group-size" }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4}
!opencl.ocl.version = !{!5}
!opencl.spir.version = !{!5}
!llvm.ident = !{!6}
!llvm.errno.tbaa = !{!7}

!0 = distinct !DICompileUnit(language: DW_LANG_OpenCL, file: !1, producer: "clang version 23.1.3", isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "k.cl", directory: ".", checksumkind: CSK_MD5, checksum: "96c19fe3c96076905611c0492534310d")
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 7, !"frame-pointer", i32 2}
!5 = !{i32 1, i32 2}
!6 = !{!"clang version 23.1.3"}
!7 = !{!8, !9, i64 0}
!8 = !{!"__libc_errno", !9, i64 0}
!9 = !{!"int", !10, i64 0}
!10 = !{!"omnipotent char", !11, i64 0}
!11 = !{!"Simple C/C++ TBAA"}
!12 = distinct !DISubprogram(name: "k", scope: !1, file: !1, line: 1, type: !13, scopeLine: 1, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !19)
!13 = !DISubroutineType(cc: DW_CC_LLVM_DeviceKernel, types: !14)
!14 = !{null, !15, !17}
!15 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !16, size: 64, dwarfAddressSpace: 1)
!16 = !DIBasicType(name: "float", size: 32, encoding: DW_ATE_float)
!17 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !18, size: 64, dwarfAddressSpace: 1)
!18 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !16)
!19 = !{!20, !21}
!20 = !DILocalVariable(name: "out", arg: 1, scope: !12, file: !1, line: 1, type: !15)
!21 = !DILocalVariable(name: "in", arg: 2, scope: !12, file: !1, line: 1, type: !17)
!22 = !{i32 1, i32 1}
!23 = !{!"none", !"none"}
!24 = !{!"float*", !"float*"}
!25 = !{!"", !"const"}
!26 = !DILocation(line: 0, scope: !12)
!27 = !DILocalVariable(name: "out", arg: 1, scope: !28, file: !1, line: 1, type: !15)
!28 = distinct !DISubprogram(name: "k", linkageName: "__clang_ocl_kern_imp_k", scope: !1, file: !1, line: 1, type: !13, scopeLine: 1, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !29)
!29 = !{!27, !30, !31}
!30 = !DILocalVariable(name: "in", arg: 2, scope: !28, file: !1, line: 1, type: !17)
!31 = !DILocalVariable(name: "i", scope: !28, file: !1, line: 2, type: !32)
!32 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!33 = !DILocation(line: 0, scope: !28, inlinedAt: !34)
!34 = distinct !DILocation(line: 1, column: 58, scope: !12)
!35 = !DILocation(line: 2, column: 11, scope: !28, inlinedAt: !34)
!36 = !DILocation(line: 3, column: 44, scope: !28, inlinedAt: !34)
!37 = !{!38, !38, i64 0}
!38 = !{!"float", !10, i64 0}
!39 = !DILocation(line: 3, column: 28, scope: !28, inlinedAt: !34)
!40 = !DILocation(line: 3, column: 62, scope: !28, inlinedAt: !34)
!41 = !DILocation(line: 3, column: 59, scope: !28, inlinedAt: !34)
!42 = !DILocation(line: 3, column: 57, scope: !28, inlinedAt: !34)
!43 = !{float 2.500000e+00}
!44 = !DILocation(line: 3, column: 12, scope: !28, inlinedAt: !34)
!45 = !DILocation(line: 3, column: 3, scope: !28, inlinedAt: !34)
!46 = !DILocation(line: 3, column: 10, scope: !28, inlinedAt: !34)
!47 = !DILocation(line: 4, column: 1, scope: !12)
!48 = !DILocation(line: 0, scope: !28)
!49 = !DILocation(line: 2, column: 11, scope: !28)
!50 = !DILocation(line: 3, column: 44, scope: !28)
!51 = !DILocation(line: 3, column: 28, scope: !28)
!52 = !DILocation(line: 3, column: 62, scope: !28)
!53 = !DILocation(line: 3, column: 59, scope: !28)
!54 = !DILocation(line: 3, column: 57, scope: !28)
!55 = !DILocation(line: 3, column: 12, scope: !28)
!56 = !DILocation(line: 3, column: 3, scope: !28)
!57 = !DILocation(line: 3, column: 10, scope: !28)
!58 = !DILocation(line: 4, column: 1, scope: !28)
!59 = !DISubprogram(name: "get_global_id", linkageName: "_Z13get_global_idj", scope: !1, file: !1, line: 2, type: !60, flags: DIFlagArtificial | DIFlagPrototyped, spFlags: DISPFlagOptimized)
!60 = !DISubroutineType(cc: DW_CC_LLVM_SpirFunction, types: !61)
!61 = !{!62, !63}
!62 = !DIBasicType(name: "unsigned long", size: 64, encoding: DW_ATE_unsigned)
!63 = !DIBasicType(name: "unsigned int", size: 32, encoding: DW_ATE_unsigned)
