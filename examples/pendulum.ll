; pendulum.cl, compiled by clang 15 with line tables, so that the examples need no clang.
source_filename = "examples/pendulum.cl"
target datalayout = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024"
target triple = "spir64"

; Function Attrs: convergent norecurse nounwind
define dso_local spir_kernel void @swing(<2 x float> addrspace(1)* noundef align 8 %0, float addrspace(1)* noundef align 4 %1, float noundef %2) #0 !dbg !8 !kernel_arg_addr_space !12 !kernel_arg_access_qual !13 !kernel_arg_type !14 !kernel_arg_base_type !15 !kernel_arg_type_qual !16 !kernel_arg_name !17 {
  %4 = alloca <2 x float> addrspace(1)*, align 8
  %5 = alloca float addrspace(1)*, align 8
  %6 = alloca float, align 4
  %7 = alloca i64, align 8
  %8 = alloca float, align 4
  %9 = alloca float, align 4
  %10 = alloca <2 x float>, align 8
  store <2 x float> addrspace(1)* %0, <2 x float> addrspace(1)** %4, align 8, !tbaa !18
  store float addrspace(1)* %1, float addrspace(1)** %5, align 8, !tbaa !18
  store float %2, float* %6, align 4, !tbaa !22
  %11 = bitcast i64* %7 to i8*, !dbg !24
  call void @llvm.lifetime.start.p0i8(i64 8, i8* %11) #5, !dbg !24
  %12 = call spir_func i64 @_Z13get_global_idj(i32 noundef 0) #6, !dbg !25
  store i64 %12, i64* %7, align 8, !dbg !26, !tbaa !27
  %13 = bitcast float* %8 to i8*, !dbg !29
  call void @llvm.lifetime.start.p0i8(i64 4, i8* %13) #5, !dbg !29
  %14 = load <2 x float> addrspace(1)*, <2 x float> addrspace(1)** %4, align 8, !dbg !30, !tbaa !18
  %15 = load i64, i64* %7, align 8, !dbg !31, !tbaa !27
  %16 = getelementptr inbounds <2 x float>, <2 x float> addrspace(1)* %14, i64 %15, !dbg !30
  %17 = load <2 x float>, <2 x float> addrspace(1)* %16, align 8, !dbg !30
  %18 = extractelement <2 x float> %17, i64 1, !dbg !30
  store float %18, float* %8, align 4, !dbg !32, !tbaa !22
  %19 = bitcast float* %9 to i8*, !dbg !29
  call void @llvm.lifetime.start.p0i8(i64 4, i8* %19) #5, !dbg !29
  %20 = load <2 x float> addrspace(1)*, <2 x float> addrspace(1)** %4, align 8, !dbg !33, !tbaa !18
  %21 = load i64, i64* %7, align 8, !dbg !34, !tbaa !27
  %22 = getelementptr inbounds <2 x float>, <2 x float> addrspace(1)* %20, i64 %21, !dbg !33
  %23 = load <2 x float>, <2 x float> addrspace(1)* %22, align 8, !dbg !33
  %24 = extractelement <2 x float> %23, i64 0, !dbg !33
  %25 = load float, float* %6, align 4, !dbg !35, !tbaa !22
  %26 = load float, float* %8, align 4, !dbg !36, !tbaa !22
  %27 = call float @llvm.fmuladd.f32(float %25, float %26, float %24), !dbg !37
  store float %27, float* %9, align 4, !dbg !38, !tbaa !22
  %28 = load float, float* %9, align 4, !dbg !39, !tbaa !22
  %29 = frem float %28, 0x401921FB60000000, !dbg !40
  store float %29, float* %9, align 4, !dbg !41, !tbaa !22
  %30 = load float, float* %9, align 4, !dbg !42, !tbaa !22
  %31 = call spir_func float @_Z4fabsf(float noundef %30) #6, !dbg !43
  %32 = fcmp ogt float %31, 0x400921FB60000000, !dbg !44
  br i1 %32, label %33, label %38, !dbg !43

33:                                               ; preds = %3
  %34 = load float, float* %9, align 4, !dbg !45, !tbaa !22
  %35 = call spir_func float @_Z8copysignff(float noundef 0x401921FB60000000, float noundef %34) #6, !dbg !46
  %36 = load float, float* %9, align 4, !dbg !47, !tbaa !22
  %37 = fsub float %36, %35, !dbg !47
  store float %37, float* %9, align 4, !dbg !47, !tbaa !22
  br label %38, !dbg !48

38:                                               ; preds = %33, %3
  %39 = load float, float* %9, align 4, !dbg !49, !tbaa !22
  %40 = insertelement <2 x float> undef, float %39, i32 0, !dbg !50
  %41 = load float, float* %8, align 4, !dbg !51, !tbaa !22
  %42 = load float, float* %6, align 4, !dbg !52, !tbaa !22
  %43 = load float addrspace(1)*, float addrspace(1)** %5, align 8, !dbg !53, !tbaa !18
  %44 = load i64, i64* %7, align 8, !dbg !54, !tbaa !27
  %45 = getelementptr inbounds float, float addrspace(1)* %43, i64 %44, !dbg !53
  %46 = load float, float addrspace(1)* %45, align 4, !dbg !53, !tbaa !22
  %47 = load float, float* %9, align 4, !dbg !55, !tbaa !22
  %48 = call spir_func float @sine(float noundef %47) #7, !dbg !56
  %49 = call float @llvm.fmuladd.f32(float 0xC0239EB860000000, float %48, float %46), !dbg !57
  %50 = call float @llvm.fmuladd.f32(float %42, float %49, float %41), !dbg !58
  %51 = insertelement <2 x float> %40, float %50, i32 1, !dbg !50
  store <2 x float> %51, <2 x float>* %10, align 8, !dbg !59, !tbaa !60
  %52 = load <2 x float>, <2 x float>* %10, align 8, !dbg !59, !tbaa !60
  %53 = load <2 x float> addrspace(1)*, <2 x float> addrspace(1)** %4, align 8, !dbg !61, !tbaa !18
  %54 = load i64, i64* %7, align 8, !dbg !62, !tbaa !27
  %55 = getelementptr inbounds <2 x float>, <2 x float> addrspace(1)* %53, i64 %54, !dbg !61
  store <2 x float> %52, <2 x float> addrspace(1)* %55, align 8, !dbg !63, !tbaa !60
  %56 = bitcast float* %9 to i8*, !dbg !64
  call void @llvm.lifetime.end.p0i8(i64 4, i8* %56) #5, !dbg !64
  %57 = bitcast float* %8 to i8*, !dbg !64
  call void @llvm.lifetime.end.p0i8(i64 4, i8* %57) #5, !dbg !64
  %58 = bitcast i64* %7 to i8*, !dbg !64
  call void @llvm.lifetime.end.p0i8(i64 8, i8* %58) #5, !dbg !64
  ret void, !dbg !64
}

; Function Attrs: argmemonly nocallback nofree nosync nounwind willreturn
declare void @llvm.lifetime.start.p0i8(i64 immarg, i8* nocapture) #1

; Function Attrs: convergent nounwind readnone willreturn
declare !dbg !65 dso_local spir_func i64 @_Z13get_global_idj(i32 noundef) #2

; Function Attrs: nocallback nofree nosync nounwind readnone speculatable willreturn
declare float @llvm.fmuladd.f32(float, float, float) #3

; Function Attrs: convergent nounwind readnone willreturn
declare !dbg !66 dso_local spir_func float @_Z4fabsf(float noundef) #2

; Function Attrs: convergent nounwind readnone willreturn
declare !dbg !67 dso_local spir_func float @_Z8copysignff(float noundef, float noundef) #2

; Function Attrs: convergent norecurse nounwind
define internal spir_func float @sine(float noundef %0) #4 !dbg !68 {
  %2 = alloca float, align 4
  %3 = alloca float, align 4
  store float %0, float* %2, align 4, !tbaa !22
  %4 = bitcast float* %3 to i8*, !dbg !69
  call void @llvm.lifetime.start.p0i8(i64 4, i8* %4) #5, !dbg !69
  %5 = load float, float* %2, align 4, !dbg !70, !tbaa !22
  %6 = call spir_func float @_Z4fabsf(float noundef %5) #6, !dbg !71
  %7 = load float, float* %2, align 4, !dbg !72, !tbaa !22
  %8 = call spir_func float @_Z4fabsf(float noundef %7) #6, !dbg !73
  %9 = fsub float 0x400921FB60000000, %8, !dbg !74
  %10 = fmul float %6, %9, !dbg !75
  store float %10, float* %3, align 4, !dbg !76, !tbaa !22
  %11 = load float, float* %3, align 4, !dbg !77, !tbaa !22
  %12 = fmul float 1.600000e+01, %11, !dbg !78
  %13 = load float, float* %3, align 4, !dbg !79, !tbaa !22
  %14 = call float @llvm.fmuladd.f32(float -4.000000e+00, float %13, float 0x4048AC8C20000000), !dbg !80
  %15 = fdiv float %12, %14, !dbg !81, !fpmath !82
  %16 = load float, float* %2, align 4, !dbg !83, !tbaa !22
  %17 = call spir_func float @_Z8copysignff(float noundef %15, float noundef %16) #6, !dbg !84
  %18 = bitcast float* %3 to i8*, !dbg !85
  call void @llvm.lifetime.end.p0i8(i64 4, i8* %18) #5, !dbg !85
  ret float %17, !dbg !86
}

; Function Attrs: argmemonly nocallback nofree nosync nounwind willreturn
declare void @llvm.lifetime.end.p0i8(i64 immarg, i8* nocapture) #1

attributes #0 = { convergent norecurse nounwind "frame-pointer"="all" "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size"="true" }
attributes #1 = { argmemonly nocallback nofree nosync nounwind willreturn }
attributes #2 = { convergent nounwind readnone willreturn "frame-pointer"="all" "no-trapping-math"="true" "stack-protector-buffer-size"="8" }
attributes #3 = { nocallback nofree nosync nounwind readnone speculatable willreturn }
attributes #4 = { convergent norecurse nounwind "frame-pointer"="all" "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" }
attributes #5 = { nounwind }
attributes #6 = { convergent nounwind readnone willreturn }
attributes #7 = { convergent }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5}
!opencl.ocl.version = !{!6}
!opencl.spir.version = !{!6}
!llvm.ident = !{!7}

!0 = distinct !DICompileUnit(language: DW_LANG_OpenCL, file: !1, producer: "Debian clang version 15.0.6", isOptimized: true, runtimeVersion: 0, emissionKind: LineTablesOnly, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "examples/pendulum.cl", directory: ".", checksumkind: CSK_MD5, checksum: "b79c273b8d7382340acf5465c032c0a8")
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 1, !"wchar_size", i32 4}
!5 = !{i32 7, !"frame-pointer", i32 2}
!6 = !{i32 1, i32 2}
!7 = !{!"Debian clang version 15.0.6"}
!8 = distinct !DISubprogram(name: "swing", scope: !9, file: !9, line: 11, type: !10, scopeLine: 12, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !11)
!9 = !DIFile(filename: "examples/pendulum.cl", directory: ".")
!10 = !DISubroutineType(types: !11)
!11 = !{}
!12 = !{i32 1, i32 1, i32 0}
!13 = !{!"none", !"none", !"none"}
!14 = !{!"float2*", !"float*", !"float"}
!15 = !{!"float __attribute__((ext_vector_type(2)))*", !"float*", !"float"}
!16 = !{!"", !"const", !""}
!17 = !{!"state", !"torque", !"dt"}
!18 = !{!19, !19, i64 0}
!19 = !{!"any pointer", !20, i64 0}
!20 = !{!"omnipotent char", !21, i64 0}
!21 = !{!"Simple C/C++ TBAA"}
!22 = !{!23, !23, i64 0}
!23 = !{!"float", !20, i64 0}
!24 = !DILocation(line: 13, column: 5, scope: !8)
!25 = !DILocation(line: 13, column: 16, scope: !8)
!26 = !DILocation(line: 13, column: 12, scope: !8)
!27 = !{!28, !28, i64 0}
!28 = !{!"long", !20, i64 0}
!29 = !DILocation(line: 14, column: 5, scope: !8)
!30 = !DILocation(line: 14, column: 19, scope: !8)
!31 = !DILocation(line: 14, column: 25, scope: !8)
!32 = !DILocation(line: 14, column: 11, scope: !8)
!33 = !DILocation(line: 14, column: 39, scope: !8)
!34 = !DILocation(line: 14, column: 45, scope: !8)
!35 = !DILocation(line: 14, column: 52, scope: !8)
!36 = !DILocation(line: 14, column: 57, scope: !8)
!37 = !DILocation(line: 14, column: 50, scope: !8)
!38 = !DILocation(line: 14, column: 31, scope: !8)
!39 = !DILocation(line: 15, column: 29, scope: !8)
!40 = !DILocation(line: 15, column: 13, scope: !8)
!41 = !DILocation(line: 15, column: 11, scope: !8)
!42 = !DILocation(line: 16, column: 14, scope: !8)
!43 = !DILocation(line: 16, column: 9, scope: !8)
!44 = !DILocation(line: 16, column: 21, scope: !8)
!45 = !DILocation(line: 17, column: 33, scope: !8)
!46 = !DILocation(line: 17, column: 18, scope: !8)
!47 = !DILocation(line: 17, column: 15, scope: !8)
!48 = !DILocation(line: 17, column: 9, scope: !8)
!49 = !DILocation(line: 18, column: 25, scope: !8)
!50 = !DILocation(line: 18, column: 24, scope: !8)
!51 = !DILocation(line: 18, column: 32, scope: !8)
!52 = !DILocation(line: 18, column: 40, scope: !8)
!53 = !DILocation(line: 18, column: 46, scope: !8)
!54 = !DILocation(line: 18, column: 53, scope: !8)
!55 = !DILocation(line: 18, column: 71, scope: !8)
!56 = !DILocation(line: 18, column: 66, scope: !8)
!57 = !DILocation(line: 18, column: 56, scope: !8)
!58 = !DILocation(line: 18, column: 38, scope: !8)
!59 = !DILocation(line: 18, column: 16, scope: !8)
!60 = !{!20, !20, i64 0}
!61 = !DILocation(line: 18, column: 5, scope: !8)
!62 = !DILocation(line: 18, column: 11, scope: !8)
!63 = !DILocation(line: 18, column: 14, scope: !8)
!64 = !DILocation(line: 19, column: 1, scope: !8)
!65 = !DISubprogram(name: "get_global_id", scope: !9, file: !9, line: 13, type: !10, flags: DIFlagArtificial | DIFlagPrototyped, spFlags: DISPFlagOptimized, retainedNodes: !11)
!66 = !DISubprogram(name: "fabs", scope: !9, file: !9, line: 16, type: !10, flags: DIFlagArtificial | DIFlagPrototyped, spFlags: DISPFlagOptimized, retainedNodes: !11)
!67 = !DISubprogram(name: "copysign", scope: !9, file: !9, line: 17, type: !10, flags: DIFlagArtificial | DIFlagPrototyped, spFlags: DISPFlagOptimized, retainedNodes: !11)
!68 = distinct !DISubprogram(name: "sine", scope: !9, file: !9, line: 5, type: !10, scopeLine: 6, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagLocalToUnit | DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !11)
!69 = !DILocation(line: 7, column: 5, scope: !68)
!70 = !DILocation(line: 7, column: 23, scope: !68)
!71 = !DILocation(line: 7, column: 18, scope: !68)
!72 = !DILocation(line: 7, column: 48, scope: !68)
!73 = !DILocation(line: 7, column: 43, scope: !68)
!74 = !DILocation(line: 7, column: 41, scope: !68)
!75 = !DILocation(line: 7, column: 26, scope: !68)
!76 = !DILocation(line: 7, column: 11, scope: !68)
!77 = !DILocation(line: 8, column: 29, scope: !68)
!78 = !DILocation(line: 8, column: 27, scope: !68)
!79 = !DILocation(line: 8, column: 66, scope: !68)
!80 = !DILocation(line: 8, column: 57, scope: !68)
!81 = !DILocation(line: 8, column: 34, scope: !68)
!82 = !{float 2.500000e+00}
!83 = !DILocation(line: 8, column: 73, scope: !68)
!84 = !DILocation(line: 8, column: 12, scope: !68)
!85 = !DILocation(line: 9, column: 1, scope: !68)
!86 = !DILocation(line: 8, column: 5, scope: !68)
